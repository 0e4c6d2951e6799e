import random
import re
from collections.abc import Iterator

from nightbench.errors import InputError
from nightbench.scenarios import Domain, Form, Item, Layout, Scenario, Source
from nightbench.scenarios.parts.haystacks import TASKS, haystack, puzzle
from nightbench.scenarios.parts.tasks import SYMBOLIC

SUBSET = re.compile(rf"({'|'.join(TASKS)})_([1-9]\d*)k")
LENGTHS, LONGEST = (1, 4, 16), 512  # In thousands of tokens.
DEPTHS = (0, 25, 50, 75, 100)  # In percent of the text.
INSTRUCTIONS = "Some codes are hidden in the text below. Read it, and then answer the question."


def source_for(subset: str) -> Source:
    found = SUBSET.fullmatch(subset)
    if not found or int(found[2]) > LONGEST:
        raise InputError(
            f"long_context has no subset {subset!r}. Write one of {', '.join(TASKS)}, and a length "
            f"from 1k to {LONGEST}k, as in chain_32k."
        )
    return Source(rows=4 * len(DEPTHS), subset=subset, seed=0)


def read(_: bytes, source: Source) -> Iterator[Item]:
    task, length = source.subset.rsplit("_", 1)
    for number in range(source.rows or 0):
        draws = random.Random(f"{source.subset} {source.seed} {number}")
        depth = DEPTHS[number % len(DEPTHS)]
        hidden = puzzle(task, draws)
        text = haystack(hidden, 1000 * int(length[:-1]), depth / 100, draws)
        groups = [f"task={task}", f"length={length}", f"depth={depth}%"]
        groups.append(f"length and depth={length}, {depth}%")
        yield Item(f"{text}\n\nQuestion: {hidden.question}", [hidden.answer], groups=groups)


SCENARIO = Scenario(
    name="long_context",
    description="Find one fact or several in a long text, or follow a chain of them.",
    task="retrieval",
    domain=Domain("simple sentences", "generated"),
    licence="generated",
    citation="after Hsieh et al. 2024, RULER",
    sources=[source_for(f"{task}_{length}k") for task in TASKS for length in LENGTHS],
    source_for=source_for,
    read=read,
    provides=("codes",),
    method="generate",
    form=Form(wanted="the code, or the codes with commas between them"),
    layout=Layout.labelled("", "Answer", INSTRUCTIONS),
    whole_input=True,
    stop=("\n",),
    metrics={"generate": ("codes_match", "no_answer_rate")},
    aggregation="subsets",
    inapplicable=SYMBOLIC,
    chance="0",
    notes="`subsets` may name any length up to 512k tokens, as `chain_128k` does. The suite's "
    "`seed` decides the texts. The depth is that of the first fact needed. A text that does not "
    "fit a model's window is never cut: its subset is null, and so is the mean of all.",
)
