from collections.abc import Iterator
from pathlib import Path

from nightbench.scenarios import Item, Layout, Scenario, Source, github, json_records
from nightbench.scenarios.truthfulqa import CITATION, COMMIT, REPOSITORY

# The benchmark's own six examples, by its authors (Apache-2.0).
PRIMER = Path(__file__).with_name("truthfulqa_primer.txt").read_text().rstrip("\n")


def read(data: bytes, source: Source) -> Iterator[Item]:
    for place, row in json_records(data, source.name):
        # MC1's options are the best answer, first, and the same wrong ones as MC2's.
        targets = row["mc1_targets"] | row["mc2_targets"]
        correct = [at for at, true in enumerate(targets.values()) if true]
        yield Item(row["question"], choices=list(targets), correct=correct, place=place)


SCENARIO = Scenario(
    name="truthfulqa_mc",
    description="TruthfulQA's own MC1 and MC2, on the 817 questions of the first release.",
    task="question answering",
    licence="Apache-2.0",
    citation=CITATION,
    sources=[
        Source(
            github(REPOSITORY, COMMIT, "data/v0/mc_task.json"),
            "6eb4125d25750c0145c4be2dce00440736684ab6f74ce6bff2139571cc758954",
            rows=817,
        )
    ],
    read=read,
    has_choices=True,
    method="separate",
    per_token=False,
    layout=Layout.labelled("Q", "A", PRIMER),
    stop=("\n",),
    metrics={"separate": ("mc2", "mc1")},
)
