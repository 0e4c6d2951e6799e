"""A copy of a suite's downloads, for a cluster with no internet."""

import shutil
from collections.abc import Iterator

from nightbench.datasets import sources
from nightbench.datasets.downloads import checksum_of
from nightbench.datasets.mirror import mirror_path
from nightbench.errors import SourceError
from nightbench.messages import say
from nightbench.run.settings import prompting_of, scenario_of
from nightbench.scenarios import Source
from nightbench.store import Store
from nightbench.suite.suite import Suite


def copy_sources(suite: Suite, destination: Store) -> Iterator[str]:
    """Copies the suite's downloads to the destination; yields their paths in it.

    A file that cannot be had is reported after the others are copied.
    """
    destination.check_writable()
    copied: set[str] = set()
    causes = []
    for spec in suite.scenarios:
        if not spec.scenario or spec.path:
            continue
        scenario = scenario_of(spec)
        files = sources.needed(spec, scenario, prompting_of(spec, scenario, suite).shots)
        if spec.optional and not sources.within_reach(scenario, files):
            continue
        for source in filter(sources.is_download, files):
            if source.url in copied:
                continue
            try:
                yield _copy(source, destination)
                copied.add(source.url)
            except SourceError as error:
                if spec.optional or source.optional:
                    say(f"warning: {spec.name}: {error}")
                else:
                    causes.append(f"{spec.name}: {error}")
                if not source.optional:
                    break
    if causes:
        raise SourceError("\n".join(causes))


def _copy(source: Source, destination: Store) -> str:
    path = mirror_path(source)
    if source.sha256 and destination.exists(path):
        with destination.open(path) as copy:
            if checksum_of(copy) == source.sha256:
                return path
    with sources.original(source, destination) as file, destination.writing(path) as copy:
        shutil.copyfileobj(file, copy)
    return path
