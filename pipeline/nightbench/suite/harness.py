"""What `plan` learns of an entry's `lm_eval` task. Nobody writes this in a suite."""

from typing import Literal

from nightbench.suite.section import Section

HARNESS = "lm-evaluation-harness"
# The last needs all the items at once, as BLEU does.
Averaging = Literal["mean", "perplexity", "weighted_perplexity", "bits_per_byte", "corpus"]


class HarnessMetric(Section):
    name: str  # As it is published.
    key: str  # The harness's name for it.
    filter: str
    averaging: Averaging
    higher_is_better: bool
    tasks: list[str]  # Those that have it.


class HarnessTask(Section):
    """A task, or a group whose tasks are its subsets."""

    name: str
    tasks: list[str] = []
    metrics: list[HarnessMetric] = []  # The main one first.
    by_size: bool = True  # Else each task weighs the same.
    writes: bool = False
    shots: int = 0
    max_tokens: int = 0
    temperature: float = 0.0
    samples: int = 1
    protocol: str = ""
    checksum: str | None = None  # Of its items and requests, in the store.
    failure: str | None = None  # Why its data could not be had.

    def subset_of(self, task: str) -> str:
        return "all" if task == self.name else task
