from collections.abc import Iterator

from nightbench.constraints.checking import constraints_in
from nightbench.metrics import instructions
from nightbench.scenarios import Domain, Item, Layout, Scenario, Source, github, json_records
from nightbench.scenarios.parts.tasks import CONSTRAINED, CONSTRAINED_TOKENS

FILE = Source(
    github(
        "mlfoundations/evalchemy",
        "6ed674159b37f740f2353a86f596f49f6ac13c19",
        "eval/chat_benchmarks/IFEval/data/input_data.jsonl",
    ),
    "67ffeee0fcb87c317c5b08a2de85557b4a7e96ada6178aa645b4954fe4b53d49",
    rows=541,
    alternatives=(
        github(
            "Jack-Lingjie/IFeval",
            "5a783cece8a42ee8c10b0123d2bc563426772cff",
            "data/input_data.jsonl",
        ),
    ),
)


def read(data: bytes, source: Source) -> Iterator[Item]:
    for place, row in json_records(data, source.name):
        facts = {"constraints": constraints_in(row["instruction_id_list"], row["kwargs"])}
        yield Item(row["prompt"], instance_id=str(row["key"]), facts=facts, place=place)


SCENARIO = Scenario(
    name="ifeval",
    description="Instructions that a program can check, such as to use no commas.",
    task="instruction following",
    domain=Domain("requests to an assistant", "researchers", "2023"),
    licence="Apache-2.0",
    citation="Zhou et al. 2023, Instruction-Following Evaluation for Large Language Models",
    sources=[FILE],
    read=read,
    has_answers=False,
    provides=("constraints",),
    method="generate",
    layout=Layout(output_prefix="\n"),
    max_tokens=CONSTRAINED_TOKENS,
    metrics={"generate": instructions.NAMES},
    inapplicable=CONSTRAINED,
    chance="About 0.1",
    notes="The checkers are this project's, and give the same verdict on every run. The file is a "
    "copy that differs from Google's by one character.",
)
