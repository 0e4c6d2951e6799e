"""One entry's files, and the instance table that is made of them."""

import os
from dataclasses import astuple, dataclass, field
from functools import cached_property

import polars as pl
from pydantic import TypeAdapter, ValidationError

from nightbench.datasets import gate, instances, sources
from nightbench.datasets.reading import read_items
from nightbench.digests import code_digest, digest, named, sha256
from nightbench.errors import InputError, NightbenchError, SourceError, suggest
from nightbench.redaction import quoted_after_place
from nightbench.run.checks import Check, warning
from nightbench.run.paths import gate_results_path
from nightbench.run.plan import Entry
from nightbench.run.settings import scenario_of
from nightbench.scenarios import Source
from nightbench.store import Store
from nightbench.suite.scenarios import FILE_KEYS

CHECKS = TypeAdapter(list[Check])
QUOTE_NO_ROW = ("no_items_skipped", "optional_files_present")


@dataclass(eq=False)
class Dataset:
    """A scenario whose files are in the store. Unchanged data is not checked again."""

    store: Store
    entry: Entry
    checksums: dict[Source, str] = field(default_factory=dict)
    absent: list[Check] = field(default_factory=list)  # Of an optional file.
    size: int = 0

    @cached_property
    def table(self) -> str:
        """Named by what decides its rows and its checks, so a sweep's settings share one."""
        spec = self.entry.spec
        scenario = scenario_of(self.entry.spec)
        reading = named(spec, "scenario", "path", "subsets", "only_contrast", *FILE_KEYS)
        if not spec.scenario:
            reading["method"] = scenario.method  # It decides whether a template keeps its space.
            reading |= {"has_answers": scenario.has_answers, "whole_rows": bool(spec.functions)}
        files = [(astuple(source), checksum) for source, checksum in self.checksums.items()]
        rules = repr(gate.rules_of(self.entry, scenario))
        name = digest(self.entry.benchmark, reading, files, rules, code_digest())
        return f"instances/{name}.parquet"

    @cached_property
    def cached_checks(self) -> list[Check]:
        try:
            return CHECKS.validate_json(self.store.read(gate_results_path(self.table)))
        except (FileNotFoundError, ValidationError):
            return []

    def is_cached(self) -> bool:
        return (
            bool(self.cached_checks) and self.store.cached_frame(self.table, ["split"]) is not None
        )

    def ingest(self) -> list[Check] | SourceError:
        """Writes the instance table if it passes the gate.

        The error of a bad download is returned, so that the jobs beside this one go on.
        """
        try:
            return self._gated()
        except SourceError as error:
            for source in self.checksums:
                sources.reject(self.store, source)
            return SourceError(self._marked(str(error)))
        except InputError as error:
            raise InputError(self._marked(str(error))) from None

    def labelled(self, check: Check) -> Check:
        detail = check.detail
        if detail and check.check_name not in QUOTE_NO_ROW:
            detail = self._marked(detail)
        return check.model_copy(update={"scenario": self.entry.name, "detail": detail})

    def _marked(self, message: str) -> str:
        return quoted_after_place(message) if self.entry.private else message

    def _gated(self) -> list[Check]:
        store = self.store
        entry = self.entry
        scenario = scenario_of(self.entry.spec)
        read = {
            source: list(read_items(store, scenario, source, self.checksums))
            for source in self.checksums
            if not source.role
        }
        every = [item for found in read.values() for item in found]
        items = instances.with_ids([item for item in every if item.split != "skipped"])
        if not items:
            raise InputError(f"{entry.name}: every row is skipped, as {every[0].defect}.")
        frame = instances.as_frame(items)
        checks = gate.inspect(items, frame, entry, scenario) + gate.count_rows(read, entry)
        checks += gate.count_skipped(
            [item for each in read if each.split == "test" for item in read[each]]
        )
        faults = [str(check.detail) for check in checks if check.blocks]
        if faults and not entry.spec.path and any(map(sources.is_download, read)):
            raise SourceError(" ".join(faults))
        if not faults:
            store.write_frame(self.table, _chosen(frame, entry))
            for source, checksum in self.checksums.items():
                sources.remember(store, source, checksum)
            store.write(gate_results_path(self.table), CHECKS.dump_json(checks))
        return checks


@dataclass
class Fetcher:
    """Asks for each address once, since an archive or an entry may share it with others."""

    store: Store
    outcomes: dict[tuple[str, str | None], str | NightbenchError] = field(default_factory=dict)

    def dataset(self, entry: Entry) -> Dataset:
        """Raises SourceError if a download that it needs cannot be had."""
        if entry.spec.harness and entry.spec.harness.failure:
            raise SourceError(entry.spec.harness.failure)
        fetched = Dataset(self.store, entry)
        for source in entry.sources:
            outcome = self._fetch(source)
            if isinstance(outcome, str):
                fetched.checksums[source] = outcome
                fetched.size += self._size(outcome) if source.url else 0
            elif source.optional:
                detail = f"going on without its {source.role.replace('_', ' ')}. {outcome}"
                fetched.absent = [warning("optional_files_present", detail)]
            else:
                raise type(outcome)(f"{outcome} {scenario_of(entry.spec).access}".strip())
        return fetched

    def _fetch(self, source: Source) -> str | NightbenchError:
        """Its checksum, or why it is not in the store."""
        if not source.url:
            return sha256(b"")
        key = (source.url, source.sha256)
        if key not in self.outcomes:
            try:
                self.outcomes[key] = sources.fetch(self.store, source)
            except NightbenchError as error:
                self.outcomes[key] = error
        return self.outcomes[key]

    def _size(self, checksum: str) -> int:
        with self.store.open(f"sources/{checksum}") as file:
            return file.seek(0, os.SEEK_END)


def _chosen(frame: pl.DataFrame, entry: Entry) -> pl.DataFrame:
    spec = entry.spec
    unevaluated = pl.col("split") != "test"
    if spec.only_contrast:
        frame = frame.filter(unevaluated | (pl.col("contrasts").list.len() > 0))
    present = dict.fromkeys(frame.filter(~unevaluated)["subset"].unique(maintain_order=True))
    if not present:
        raise InputError(
            f"{spec.path or entry.name}: no row is one to evaluate. Use the whole file."
        )
    wanted = spec.subsets or present
    for subset in wanted:
        if subset not in present:
            raise InputError(f"{spec.path}: no subset {subset!r}. {suggest(subset, present)}")
    return frame.filter(unevaluated | pl.col("subset").is_in([*wanted]))
