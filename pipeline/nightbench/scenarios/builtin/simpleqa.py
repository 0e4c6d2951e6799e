import ast
from collections.abc import Iterator

from nightbench.judges import attempts
from nightbench.scenarios import Domain, Form, Item, Layout, Scenario, Source, csv_records, github
from nightbench.scenarios.parts.pins import pinned

FILE = github(
    "tavily-ai/tavily-SimpleQA",
    "14b8f57c99e14391870d46d89329ce0d08affe47",
    "datasets/simple_qa_test_set.csv",
)


def read(data: bytes, source: Source) -> Iterator[Item]:
    for place, row in csv_records(data, source.name):
        topic = ast.literal_eval(row["metadata"])["topic"]
        yield Item(row["problem"], [row["answer"]], groups=[f"topic={topic}"], place=place)


SCENARIO = Scenario(
    name="simpleqa",
    description="Short questions on obscure facts, which a model may decline to answer.",
    task="question answering",
    domain=Domain("encyclopedic facts", "hired writers", "2024"),
    licence="MIT",
    citation="Wei et al. 2024, Measuring Short-Form Factuality in Large Language Models",
    sources=[pinned(FILE, 4326)],
    read=read,
    method="generate",
    form=Form("prose"),  # To ask for an answer's form would press the model to guess.
    layout=Layout.labelled("Q", "A"),
    stop=("\n",),
    metrics={"generate": attempts.NAMES},
    inapplicable={"calibration": "The probability is that of the whole reply, not of the fact."},
    chance="0",
    notes="Needs a `grader`, whose prompt is this project's. The file is a copy of OpenAI's.",
)
