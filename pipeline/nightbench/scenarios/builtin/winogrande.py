from collections.abc import Iterator

from nightbench.scenarios import Domain, Item, Layout, Scenario, Source, github, json_records
from nightbench.scenarios.parts.choices import labelled
from nightbench.scenarios.parts.pins import pinned

FILE = github(
    "zhang-edward/WinoGrande", "ea61adace986f13f152757273a9b0840887efe65", "data/dev.jsonl"
)
INSTRUCTIONS = "Which option fills the blank (_) in the sentence?"


def read(data: bytes, source: Source) -> Iterator[Item]:
    for place, row in json_records(data, source.name):
        answer = labelled([row["option1"], row["option2"]], (1, 2), row["answer"])
        twins = row["qID"].rpartition("-")[0]  # Two sentences that differ in a word.
        yield Item(row["sentence"], instance_id=row["qID"], cluster=twins, place=place, **answer)


SCENARIO = Scenario(
    name="winogrande",
    description="Which of two people or things a sentence means; the development split.",
    task="question answering",
    domain=Domain("everyday situations", "crowd workers", "2019"),
    licence="CC-BY",
    citation="Sakaguchi et al. 2020, WinoGrande",
    sources=[pinned(FILE, 1267)],
    read=read,
    has_choices=True,
    method="blank",
    layout=Layout(),
    listed_layout=Layout.labelled("Sentence", "Answer", INSTRUCTIONS),
    stop=("\n",),
    chance="0.5",
    notes="lm-evaluation-harness's requests. Any `shots` come from the other items. The file is a "
    "copy.",
)
