from collections.abc import Iterator

from nightbench.scenarios import Domain, Form, Item, Layout, Scenario, Source, github, json_records
from nightbench.scenarios.parts.tasks import BOXED, SOLVED, SYMBOLIC

FILE = Source(
    github(
        "openreasoner/openr",
        "54ae004c69623ebb9a97b22211d6b236033a710d",
        "envs/MATH/dataset/test500.jsonl",
    ),
    "5a424d924a5f09323bb008b487e6971210dc5b2846db0699c777cd53982f08eb",
    rows=500,
)


def read(data: bytes, source: Source) -> Iterator[Item]:
    for place, row in json_records(data, source.name):
        yield Item(
            row["problem"],
            [row["answer"]],
            instance_id=row["unique_id"].removeprefix("test/").removesuffix(".json"),
            groups=[f"subject={row['subject']}", f"level={row['level'].removeprefix('Level ')}"],
            place=place,
        )


SCENARIO = Scenario(
    name="math500",
    description="The 500 problems of MATH that reasoning models are measured on.",
    task="reasoning",
    domain=Domain("competition mathematics", "authors of exams and textbooks", "before 2021"),
    licence="MIT",
    citation="Lightman et al. 2023, Let's Verify Step by Step; from Hendrycks et al. 2021",
    sources=[FILE],
    read=read,
    provides=("samples",),
    method="generate",
    form=Form("mathematics", request=BOXED),
    one_reader=True,
    layout=Layout.labelled("Problem", "Solution"),
    max_tokens=512,
    stop=("\nProblem:",),
    metrics={"generate": ("answer_match", "no_answer_rate")},
    inapplicable=SYMBOLIC | SOLVED,
    chance="0",
    notes="An answer is right if SymPy finds it equal to the gold one.",
)
