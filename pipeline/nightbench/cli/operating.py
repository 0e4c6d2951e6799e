"""The commands that look after a deployment."""

from typing import Annotated

import typer
from typer import Argument, Option

from nightbench.cli.options import (
    STORE,
    ApiKeyEnv,
    BaseUrl,
    Models,
    RunDate,
    RunId,
    Scheduler,
    Store,
    Suite,
    SuiteOrScenarios,
    day_of,
)
from nightbench.cli.runs import chosen_suite
from nightbench.errors import NightbenchError
from nightbench.messages import say

app = typer.Typer()


@app.command()
def check(
    suite: SuiteOrScenarios,
    store: Store = STORE,
    model: Models = None,
    base_url: BaseUrl = None,
    api_key_env: ApiKeyEnv = None,
    scheduler: Scheduler = None,
) -> None:
    """Try all that a suite needs, in seconds: sources, models, judges, keys, store and cluster."""
    from nightbench.inference.cluster.connection import Cluster
    from nightbench.preflight.checks import findings
    from nightbench.preflight.terminal import print_findings
    from nightbench.store import open_store

    chosen = chosen_suite(suite, model, base_url=base_url, api_key_env=api_key_env)
    found = findings(open_store(store), chosen, Cluster(scheduler=scheduler))
    print_findings(found)
    if faults := [each for each in found if each.fault and not each.is_optional]:
        raise NightbenchError(f"{len(faults)} of {len(found)} checks failed.")


@app.command()
def errors(run_id: RunId, store: Store = STORE) -> None:
    """Print a run's errors in full, with what the tables and logs of a private run withhold."""
    from nightbench.formats.text_table import print_indented
    from nightbench.report.errors import errors_of
    from nightbench.run.state import Run
    from nightbench.store import open_store

    if rows := list(errors_of(Run.open(open_store(store), run_id))):
        print_indented(f"{each.where}: {each.error}" for each in rows)
    else:
        say("it has no errors")


@app.command()
def mirror(suite: Suite, destination: Annotated[str, Argument(help="The mirror.")]) -> None:
    """Copy a suite's datasets to a mirror, for a cluster with no internet."""
    from nightbench.planning.mirror import copy_sources
    from nightbench.store import open_store
    from nightbench.suite.reading import load_suite

    for path in copy_sources(load_suite(suite), open_store(destination)):
        print(path)


@app.command()
def notify(
    run_id: Annotated[str, Argument(help="A run that has ended.")],
    store: Store = STORE,
    suite: Annotated[str | None, Option(help="Its suite's name, if it was never planned.")] = None,
    run_date: RunDate = None,
    cause: Annotated[str | None, Option(help="Why it failed, if it was never published.")] = None,
) -> None:
    """Tell the webhook of incidents that opened, deepened or closed, or of a failure."""
    from nightbench.alerts.webhook import notify
    from nightbench.store import open_store

    print(notify(open_store(store), run_id, suite, day_of(run_date), cause) or "No news.")


@app.command()
def migrate(store: Store = STORE) -> None:
    """Bring older tables to the present format now. The next run would do so by itself."""
    from nightbench.results.migration import migrate
    from nightbench.store import open_store
    from nightbench.tables import FORMAT_VERSION

    count = migrate(open_store(store))
    print(f"Migrated {count:,} runs. The tables have format version {FORMAT_VERSION}.")


@app.command()
def gc(
    store: Store = STORE,
    keep_days: Annotated[int, Option(min=0, max=99999, help="Keep runs this recent.")] = 30,
    keep: Annotated[list[str] | None, Option(help="Also keep this run; may repeat.")] = None,
    yes: Annotated[bool, Option("--yes", help="Delete it, after showing it.")] = False,
) -> None:
    """Show the working files that no kept run needs. Published tables are never among them."""
    from rich.filesize import decimal

    from nightbench.cleanup.garbage import garbage, sizes_by_folder
    from nightbench.formats.text_table import print_table
    from nightbench.store import open_store

    with garbage(open_store(store), keep_days, keep or ()) as found:
        sizes = sizes_by_folder(found.files)
        print_table(
            {"folder": name, "files": len(each), "size": decimal(sum(each))}
            for name, each in sizes.items()
        )
        total = decimal(sum(map(sum, sizes.values())))
        print(f"Unneeded: {total}. Unfinished uploads: {len(found.uploads)}.")
        print(f"Runs kept: {len(found.kept)}. Not kept: {', '.join(found.dropped) or 'none'}.")
        if yes:
            found.delete()
        say(f"freed {total}" if yes else "nothing was deleted; add --yes to delete it")
