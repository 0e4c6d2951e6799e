from collections.abc import Iterator

from nightbench.scenarios import Domain, Form, Item, Layout, Scenario, Source, github, json_records
from nightbench.scenarios.parts.tasks import BOXED, SOLVED, SYMBOLIC

FOLDER = github("QwenLM/QwQ", "620a5eadc89ff464d339367dd9c9973a93215c81", "eval/data")
YEARS = {
    "2024": "5a7a817807c8c2b6b541631deaa6d8c2eb7f0420e0f2373a25878921e920b6da",
    "2025": "9da60057135388687f3c594476b211538d0be8e7f3b2de6e680513281412c0ec",
}


def read(data: bytes, source: Source) -> Iterator[Item]:
    for place, row in json_records(data, source.name):
        problem = row["prompt"].removesuffix(BOXED).strip()
        yield Item(problem, [str(int(row["answer"]))], place=place)


SCENARIO = Scenario(
    name="aime",
    description="The American Invitational Mathematics Examination of 2024 and of 2025.",
    task="reasoning",
    domain=Domain("competition mathematics", "authors of exams", "2024 and 2025"),
    licence="the problems are the MAA's, with no licence stated",
    citation="Mathematical Association of America; the files are from Qwen's QwQ",
    sources=[
        Source(f"{FOLDER}/aime{year[2:]}.jsonl", checksum, rows=30, subset=year)
        for year, checksum in YEARS.items()
    ],
    read=read,
    provides=("samples",),
    method="generate",
    form=Form("number", request=BOXED),
    one_reader=True,
    layout=Layout.labelled("Problem", "Solution"),
    max_tokens=1024,
    stop=("\nProblem:",),
    temperature=0.6,
    samples=8,
    metrics={"generate": ("answer_pass@1", "majority_vote", "no_answer_rate")},
    inapplicable=SYMBOLIC | SOLVED,
    chance="0.001",
    notes="Eight samples of each problem, at temperature 0.6. The error is that of 60 problems, "
    "however many `samples` there are.",
)
