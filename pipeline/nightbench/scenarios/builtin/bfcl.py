from collections.abc import Iterator

from nightbench.scenarios import Domain, Item, Scenario, Source, github, json_records
from nightbench.scenarios.parts.calling import CALLING, with_calls
from nightbench.scenarios.parts.pins import pinned

FOLDER = github(
    "ShishirPatil/gorilla",
    "6ea57973c7a6097fd7c5915698c54c17c5b1b6c8",
    "berkeley-function-call-leaderboard/bfcl_eval/data",
)
SUBSETS = {
    "simple": ("BFCL_v4_simple_python.json", 400),
    "multiple": ("BFCL_v4_multiple.json", 200),
}


def read(data: bytes, source: Source, answers: bytes) -> Iterator[Item]:
    accepted = {row["id"]: row["ground_truth"] for _, row in json_records(answers, source.name)}
    for place, row in json_records(data, source.name):
        ((turn,),) = row["question"]
        item = Item(turn["content"], instance_id=row["id"], place=place)
        yield with_calls(item, row["function"], accepted[row["id"]])


def _sources(subset: str, name: str, rows: int) -> list[Source]:
    answers = f"possible_answer/{name}"
    return [
        pinned(f"{FOLDER}/{name}", rows, subset=subset, filename=f"data/{name}"),
        pinned(f"{FOLDER}/{answers}", subset=subset, role="answers", filename=answers),
    ]


SCENARIO = Scenario(
    name="bfcl",
    description="Call the right function with the right arguments, given one or several.",
    task="tool use",
    domain=Domain("requests to an assistant", "researchers", "2024"),
    licence="Apache-2.0",
    citation="Patil et al. 2025, The Berkeley Function Calling Leaderboard",
    sources=[each for subset, file in SUBSETS.items() for each in _sources(subset, *file)],
    read=read,
    provides=("calls",),
    method="tool_call",
    layout=CALLING,
    max_tokens=256,
    stop=("\n\n",),
    chance="0",
    notes="Version 4's simple and multiple calls in Python. The prompt and the checker are this "
    "project's. A call is read in any usual format, where BFCL's own reader takes one.",
)
