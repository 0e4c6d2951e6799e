"""What a scenario declares."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from nightbench.answers.forms import Form
from nightbench.items import ALL, Item, Split
from nightbench.prompts.layout import Layout
from nightbench.suite.vocabulary import Aggregation, Category, MethodName

ANY = ("*",)  # As `item_subsets`: only the data tells which there are.
UNPINNED = "main"  # As a hub's revision: a store keeps the commit that its first plan finds there.
ONLY_ON_CODALAB = (
    "It needs files that only CodaLab has, whose certificate has lapsed several times, so keep "
    "them in a [mirror](datasets.md#sources)."
)


@dataclass(frozen=True)
class Source:
    """A file to read. With no `url`, the scenario makes its items itself."""

    url: str = ""
    sha256: str | None = None  # None: unverified; the first download's digest is then kept.
    rows: int | None = None
    split: Split = "test"
    subset: str = ALL
    # A file with a role holds no items. `read` gets its bytes as the argument of that name, beside
    # each source of its subset; one in the `train` split goes only to that split's sources.
    role: str = ""
    optional: bool = False  # Whether a run goes on without it.
    filename: str = ""  # For a URL that does not end in a name of its own.
    seed: int | None = None  # For generated items. If it is set, the suite's takes its place.
    alternatives: tuple[str, ...] = ()  # Other addresses of the same bytes, tried in order.
    md5: str | None = None  # If its publisher gives no other checksum.
    copy_names: tuple[str, ...] = ()  # Of other forms of it that `read` takes, in a `path`.

    @property
    def addresses(self) -> tuple[str, ...]:
        return self.url, *self.alternatives

    @property
    def name(self) -> str:
        return self.filename or self.url.rpartition("/")[2]


@dataclass(frozen=True)
class Domain:
    what: str = ""  # The genre.
    who: str = ""  # Who wrote it, or whom it is about.
    when: str = ""


@dataclass(frozen=True)
class Scenario:
    name: str
    description: str
    sources: Sequence[Source]
    # Takes a source's bytes and the source. Items that state no split or subset take the source's.
    read: Callable[..., Iterable[Item]]
    method: MethodName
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
    # The main one first.
    metrics: Mapping[MethodName, tuple[str, ...]] = field(default_factory=dict)
    per_token: bool = True  # Whether `separate` divides a choice's log-probability by its tokens.
    domain: Domain = Domain()
    language: str = "English"
    temperature: float = 0.0
    cue: str = ""  # What the model writes before its answer, which then ends at a blank line.
    balanced: bool = False  # Whether each class of gold answer weighs the same in accuracy.
    demographics: tuple[str, ...] = ()  # Attributes in its items' groups whose gap is fairness.
    provides: tuple[str, ...] = ()  # `contrasts`, or the facts that a family of metrics needs.
    inapplicable: Mapping[Category, str] = field(default_factory=dict)  # With the reason.
    item_subsets: tuple[str, ...] = ()  # Subsets that are no source's.
    private: bool = False  # For a gated set, whose text must not be passed on.
    harmful: bool = False  # Whether its text is offensive or dangerous to read unawares.
    # Option, value, and the fields that it replaces. The first value is the default.
    options: Mapping[str, Mapping[str, Mapping[str, Any]]] = field(default_factory=dict)
    samples: int = 1
    chat_stop: tuple[str, ...] | None = None  # For chat models, if `stop` would cut their replies.
    aggregation: Aggregation | None = None  # If the benchmark defines its overall score.
    whole_clusters: bool = False  # Whether a `limit` must not split one.
    source_for: Callable[[str], Source] | None = None  # That of any subset which a suite names.
    access: str = ""  # How to get a set that is gated, licensed or private.
    needs_path: bool = False  # Whether there is nothing to download.
    size: str = ""  # Its test items, if the sources' `rows` do not say.
    chance: str = ""  # What guessing scores on the main metric.
    notes: str = ""
    environment: Callable[..., Any] | None = None  # For a method that plays episodes.
    max_steps: int = 0
    form: Form | None = None  # Of a chat model's answer, if its task and answers do not tell.
    fixed_length: bool = False  # Whether `max_tokens` is part of what it measures.
    one_reader: bool = False  # Whether a base model's text is read by `form`, as a reply is.
    whole_input: bool = False  # Whether to cut an input would be to change the task.
    streamed: bool = False  # Whether `read` takes open binary files in place of bytes.

    @property
    def subsets(self) -> list[str]:
        named = {source.subset for source in self.sources}.union(self.item_subsets)
        return sorted(named - {ALL, *ANY})

    @property
    def verified(self) -> bool:
        return all(source.sha256 or not source.url for source in self.sources)


def github(repository: str, commit: str, path: str) -> str:
    return f"https://raw.githubusercontent.com/{repository}/{commit}/{path}"


def hub(dataset: str, path: str, revision: str = UNPINNED) -> str:
    return f"https://huggingface.co/datasets/{dataset}/resolve/{revision}/{path}"


def gated(dataset: str) -> str:
    return (
        f"Accept the terms at https://huggingface.co/datasets/{dataset}, and set `HF_TOKEN` to a "
        "token of that account."
    )


def on_drive(file_id: str, filename: str, subset: str = ALL) -> Source:
    """The second address may answer with a page about viruses, if the file is large."""
    return Source(
        f"https://drive.usercontent.google.com/download?id={file_id}&export=download&confirm=t",
        alternatives=(f"https://drive.google.com/uc?export=download&confirm=t&id={file_id}",),
        subset=subset,
        filename=filename,
    )


def codalab(bundle: str, path: str = "") -> str:
    return f"https://worksheets.codalab.org/rest/bundles/{bundle}/contents/blob/{path}"
