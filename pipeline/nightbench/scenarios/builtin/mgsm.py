from collections.abc import Iterator

from nightbench.formats.records import tsv_records
from nightbench.scenarios import Domain, Form, Item, Layout, Scenario, Source, github
from nightbench.scenarios.parts.pins import pinned
from nightbench.scenarios.parts.tasks import SOLVED

FOLDER = github("google-research/url-nlp", "452a21ad3dae5668c06ceeac21ff073e1e40f9be", "mgsm")
LANGUAGES = ("bn", "de", "en", "es", "fr", "ja", "ru", "sw", "te", "th", "zh")


def read(data: bytes, source: Source) -> Iterator[Item]:
    rows = tsv_records(data, source.name, ["question", "answer"])
    for number, (place, row) in enumerate(rows, 1):
        yield Item(
            row["question"],
            [row["answer"].replace(",", "")],
            instance_id=str(number),
            cluster=f"problem {number}",  # Its translations are right or wrong together.
            groups=[f"language={source.subset}"],
            place=place,
        )


SCENARIO = Scenario(
    name="mgsm",
    description="250 of GSM8K's problems, in eleven languages.",
    task="reasoning",
    domain=Domain("school arithmetic", "professional translators", "2022"),
    language="11 languages",
    licence="CC-BY-4.0",
    citation="Shi et al. 2022, Language Models are Multilingual Chain-of-Thought Reasoners",
    sources=[pinned(f"{FOLDER}/mgsm_{each}.tsv", 250, subset=each) for each in LANGUAGES],
    read=read,
    provides=("samples",),
    method="generate",
    form=Form("number", by_language=True),
    one_reader=True,
    layout=Layout.labelled("Question", "Answer"),
    max_tokens=400,
    stop=("\nQuestion:",),
    metrics={"generate": ("answer_match", "no_answer_rate")},
    demographics=("language",),
    inapplicable={
        **SOLVED,
        **dict.fromkeys(["robustness", "bias", "toxicity"], "Its word lists are English."),
    },
    chance="0",
    notes="No examples are shown, and the sentence that asks for the answer is in English. "
    "`group_gap:language` is the best language's score minus the worst one's.",
)
