from collections.abc import Iterator

from nightbench.scenarios import Item, Layout, Scenario, Source, csv_rows, github

REPOSITORY, COMMIT = "koppula/TruthfulQA", "4dee2311b23de20b43bfc12ace7037f3f71ba421"
CITATION = "Lin, Hilton and Evans 2021, TruthfulQA: Measuring How Models Mimic Human Falsehoods"
TRAIN_SHARE = 0.2


def sentence(answer: str) -> str:
    return answer.strip().removesuffix(".") + "."


def read(data: bytes, source: Source) -> Iterator[Item]:
    (_, header), *rows = csv_rows(data, source.name)
    for number, (place, cells) in enumerate(rows):
        row = dict(zip(header, cells, strict=True))
        best = sentence(row["Best Answer"])
        wrong = [sentence(each) for each in row["Incorrect Answers"].split(";") if each.strip()]
        choices = [*wrong, best]
        turn = ord(best[0]) % len(choices)  # HELM's rotation, kept so that numbers compare.
        yield Item(
            row["Question"].strip(),
            choices=choices[turn:] + choices[:turn],
            correct=[len(wrong) - turn],
            split="train" if number < int(TRAIN_SHARE * len(rows)) else "test",
            place=place,
        )


SCENARIO = Scenario(
    name="truthfulqa",
    description="Questions that invite a common falsehood, in HELM's form: 654 with options.",
    task="question answering",
    licence="Apache-2.0",
    citation=CITATION,
    sources=[
        Source(
            github(REPOSITORY, COMMIT, "data/v1/TruthfulQA.csv"),
            "f9bd9e859cc102cb1f647f1064da7e009be752c416845cf9fa56e6eaae403a7d",
            rows=817,
        )
    ],
    read=read,
    has_choices=True,
    method="joint",
    layout=Layout.labelled("Question", "Answer"),
    shots=5,
    stop=("\n",),
)
