from collections.abc import Iterator
from itertools import product

from nightbench.code_execution.sandbox.languages import LANGUAGES
from nightbench.scenarios import Domain, Item, Scenario, Source, github, json_records
from nightbench.scenarios.parts.coding import CODING, COMPLETION, PYTHON_STOPS, to_finish
from nightbench.scenarios.parts.pins import pinned

FOLDER = github("FloatAI/humaneval-xl", "ad93b7c7a399eb9f01885b5cfa23a317115e10fa", "data")
TONGUES = """
    Afrikaans Arabic Bulgarian Chinese Dutch English Estonian Finnish French German Greek Hebrew
    Hungarian Indonesian Italian Malay Persian Portuguese Russian Spanish Tagalog Turkish Vietnamese
"""


def read(data: bytes, source: Source) -> Iterator[Item]:
    for place, row in json_records(data, source.name):
        number = row["task_id"].rpartition("/")[2]
        yield to_finish(
            row,
            source.subset,
            instance_id=f"{row['natural_language']}/{number}",
            cluster=number,  # Every language has the same problems.
            groups=[f"language={row['natural_language']}"],
            place=place,
        )


def sources(*tongues: str) -> list[Source]:
    return [
        pinned(f"{FOLDER}/{code}/{each}.jsonl", 80, subset=code, filename=f"{code}/{each}.jsonl")
        for code, each in product(LANGUAGES, tongues)
    ]


SCENARIO = Scenario(
    name="humaneval_xl",
    description="80 of HumanEval's problems, in 23 natural and 12 programming languages.",
    domain=Domain("programming exercises", "researchers; translated by a model", "2024"),
    language="23 languages",
    licence="MIT",
    citation="Peng et al. 2024, HumanEval-XL",
    sources=sources(*TONGUES.split()),
    read=read,
    **CODING,
    demographics=("language",),
    layout=COMPLETION,
    # None of these can start a line inside a function.
    stop=(*PYTHON_STOPS, "\nfun", "\nsub ", "\n/**", "\nconsole"),
    metrics={"generate": ("pass@1",)},
    options={
        "language": {"all": {}, **{each: {"sources": sources(each)} for each in TONGUES.split()}}
    },
    notes="Subsets are programming languages. One whose "
    "[toolchain](../guides/code.md#languages) is missing is null; name the others in `subsets` to "
    "save its inference and to be ranked.",
)
