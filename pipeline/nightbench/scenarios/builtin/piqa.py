from collections.abc import Iterator

from nightbench.scenarios import Domain, Item, Layout, Scenario, Source, github, json_records
from nightbench.scenarios.parts.choices import labelled
from nightbench.scenarios.parts.pins import pinned

FOLDER = github("ybisk/ybisk.github.io", "21edab439af693b961be2f069e8690a88d3b4e37", "piqa/data")


def read(data: bytes, source: Source, labels: bytes) -> Iterator[Item]:
    rows = json_records(data, source.name)
    for (place, row), label in zip(rows, labels.decode().split(), strict=True):
        yield Item(row["goal"], place=place, **labelled([row["sol1"], row["sol2"]], (0, 1), label))


SCENARIO = Scenario(
    name="piqa",
    description="Which of two ways to do an everyday task works; the validation split.",
    task="question answering",
    domain=Domain("how-to instructions", "crowd workers", "2019"),
    licence="AFL-3.0",
    citation="Bisk et al. 2020, PIQA: Reasoning about Physical Commonsense in Natural Language",
    sources=[
        pinned(f"{FOLDER}/valid.jsonl", 1838),
        pinned(f"{FOLDER}/valid-labels.lst", role="labels"),
    ],
    read=read,
    has_choices=True,
    method="separate",
    per_token=False,
    layout=Layout.labelled("Question", "Answer"),
    stop=("\n",),
    metrics={"separate": ("exact_match", "exact_match_per_character")},
    chance="0.5",
    notes="lm-evaluation-harness's prompt: its two metrics are that harness's acc and acc_norm.",
)
