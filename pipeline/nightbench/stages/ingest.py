"""Sources to instances: download, verify, normalise, and pass the quality gate."""

from collections.abc import Iterator
from dataclasses import replace

from pydantic import TypeAdapter

from nightbench.digests import code_digest, digest, sha256
from nightbench.errors import InputError, describe, suggest
from nightbench.items import ALL, Item
from nightbench.report.progress import say
from nightbench.scenarios import Scenario, Source
from nightbench.scenarios.settings import scenario_of
from nightbench.stages import gate, instances, sources
from nightbench.stages.run import Check, Entry, Run
from nightbench.store import Store

CHECKS = TypeAdapter(list[Check])


def ingest(run: Run) -> None:
    with run.stage("ingest") as report:
        for entry in run.plan.entries:
            report.files[entry.name], checks = _ingest(run.store, entry)
            report.checks += [each.model_copy(update={"scenario": entry.name}) for each in checks]
        if faults := [str(check.detail) for check in report.checks if _blocks(check)]:
            raise InputError("\n".join(dict.fromkeys(faults)))
    for check in report.checks:
        if not check.success:
            say(f"warning: {check.scenario}: {str(check.detail).splitlines()[0]}")


def _ingest(store: Store, entry: Entry) -> tuple[str, list[Check]]:
    """The instance table's path and the gate's results. Unchanged data is not checked again."""
    files = [(source, sources.fetch(store, source)) for source in entry.sources]
    settings = entry.model_dump(mode="json", exclude={"limit": True, "spec": {"limit", "name"}})
    name = digest(settings, [sha256(data) for _, data in files], code_digest())
    table, results = f"instances/{name}.parquet", f"instances/{name}.json"
    if store.exists(results):
        return table, CHECKS.validate_json(store.read(results))

    scenario = scenario_of(entry.spec)
    items = instances.named([item for file in files for item in _read(scenario, *file)])
    checks = gate.inspect(items, entry, scenario)
    if not any(map(_blocks, checks)):
        store.write_frame(table, instances.as_frame(_chosen(items, entry)))
        for file in files:
            sources.remember(store, *file)
        store.write(results, CHECKS.dump_json(checks))
    return table, checks


def _read(scenario: Scenario, source: Source, data: bytes) -> Iterator[Item]:
    item = None
    try:
        for item in scenario.read(data, source):
            yield replace(
                item,
                subset=source.subset if item.subset == ALL else item.subset,
                split=source.split if item.split == "test" else item.split,
            )
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        where = f"the row after {item.place}" if item else f"the first row of {source.url}"
        raise InputError(
            f"{where} is not in {scenario.name}'s format ({describe(error)}). "
            "Use the file as it is published."
        ) from None
    if item is None:
        raise InputError(f"{source.url}: the file has no rows. Use the file as it is published.")


def _chosen(items: list[Item], entry: Entry) -> list[Item]:
    present = dict.fromkeys(item.subset for item in items if item.split == "test")
    wanted = entry.spec.subsets or present
    for subset in wanted:
        if subset not in present:
            raise InputError(f"{entry.spec.path}: no subset {subset!r}. {suggest(subset, present)}")
    return [item for item in items if item.split == "train" or item.subset in wanted]


def _blocks(check: Check) -> bool:
    return not check.success and check.severity == "error"
