"""What a scenario declares."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from nightbench.items import ALL, Item, Split
from nightbench.prompts.layout import Layout
from nightbench.suite import Method


@dataclass(frozen=True)
class Source:
    """A file to read. With no `url`, the scenario makes its items itself."""

    url: str = ""
    sha256: str | None = None  # None: unverified; the first download's digest is then kept.
    rows: int | None = None
    split: Split = "test"
    subset: str = ALL

    @property
    def name(self) -> str:
        return self.url.rpartition("/")[2]


@dataclass(frozen=True)
class Scenario:
    name: str
    description: str
    sources: Sequence[Source]
    # Items that state no split or subset take the source's.
    read: Callable[[bytes, Source], Iterable[Item]]
    method: Method
    layout: Layout
    task: str = ""
    licence: str = ""
    citation: str = ""
    has_choices: bool = False
    has_answers: bool = True
    listed_layout: Layout | None = None  # For methods that list the choices, if it differs.
    shots: int = 0
    max_tokens: int = 64
    stop: tuple[str, ...] = ()
    metrics: Mapping[Method, tuple[str, ...]] = field(default_factory=dict)  # The main one first.
    per_token: bool = True  # Whether `separate` divides a choice's log-probability by its tokens.

    @property
    def subsets(self) -> list[str]:
        return sorted({source.subset for source in self.sources} - {ALL})

    @property
    def verified(self) -> bool:
        return all(source.sha256 or not source.url for source in self.sources)


def github(repository: str, commit: str, path: str) -> str:
    return f"https://raw.githubusercontent.com/{repository}/{commit}/{path}"
