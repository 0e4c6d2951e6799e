"""The commands that work on published results."""

import json
import sys
import webbrowser
from enum import StrEnum
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from nightbench.cli.options import STORE, FailOnRegression, RunDate, Store, day_of
from nightbench.digests import named
from nightbench.errors import InputError, RegressionError
from nightbench.messages import say

if TYPE_CHECKING:
    from nightbench.results.published import Published

app = typer.Typer()


class Style(StrEnum):
    text = "text"
    markdown = "markdown"
    json = "json"


class TableStyle(StrEnum):
    text = "text"
    markdown = "markdown"
    json = "json"
    csv = "csv"


Format = Annotated[Style, Option("--format", case_sensitive=False, help="How to print it.")]


ShownRun = Annotated[str | None, Argument(help="Default: the run that was published last.")]


class Listing(StrEnum):
    scenarios = "scenarios"
    metrics = "metrics"
    suites = "suites"
    runs = "runs"
    taxonomy = "taxonomy"


@app.command("list")
def list_(
    what: Listing,
    store: Store = STORE,
    as_json: Annotated[bool, Option("--json", help="A list of objects, in full.")] = False,
) -> None:
    """List scenarios, metrics, built-in suites, published runs, or what is and is not covered."""
    from nightbench.formats.text_table import print_table
    from nightbench.report import listing
    from nightbench.store import open_store

    rows = listing.runs(open_store(store)) if what == "runs" else getattr(listing, what)()
    if as_json:
        print(json.dumps(rows, indent=2, default=str))
    else:
        shown_columns = {Listing.suites: 3, Listing.runs: 4}.get(what, 5)
        print_table(dict(islice(row.items(), shown_columns)) for row in rows)


@app.command()
def show(
    run_id: ShownRun = None,
    store: Store = STORE,
    model: Annotated[str | None, Option(help="Only this one.")] = None,
    scenario: Annotated[str | None, Option(help="Only this one.")] = None,
    wrong: Annotated[bool, Option("--wrong", help="Those without full marks.")] = False,
    unread: Annotated[bool, Option("--unread", help="Those in which no answer was read.")] = False,
    items: Annotated[int, Option(min=1, help="How many, for each model and scenario.")] = 10,
    full: Annotated[bool, Option("--full", help="With all of each prompt and reasoning.")] = False,
) -> None:
    """Print a run's items, with their replies and what was read in them."""
    from nightbench.report.items import Wanted, print_items

    print_items(_published(store, run_id), Wanted(model, scenario, wrong, unread), items, full)


@app.command()
def summary(run_id: ShownRun = None, store: Store = STORE) -> None:
    """Print all of a run's summary: more metrics, each category, and every incident."""
    from nightbench.report.details import print_details

    print_details(_published(store, run_id))


@app.command()
def compare(
    base: Annotated[str, Argument(help="The baseline: RUN_ID, or RUN_ID:MODEL.")],
    new: Annotated[str, Argument(help="What to compare with it, in the same way.")],
    store: Store = STORE,
    style: Format = Style.text,
    alpha: Annotated[float, Option(help="The chance of any false alarm.")] = 0.05,
    min_effect: Annotated[float, Option(help="The smallest change that matters.")] = 0.01,
    flips: Annotated[int, Option(min=0, help="Flipped items to show; JSON has them all.")] = 20,
    fail_on_regression: FailOnRegression = False,
) -> None:
    """Compare two runs or models item by item, and list the items that flipped."""
    from nightbench.api import Results
    from nightbench.comparison.terminal import print_changes, print_flips
    from nightbench.formats.export import to_json
    from nightbench.formats.text_table import print_left_out

    found = Results(store).compare(base, new, alpha, min_effect)
    markdown = style == "markdown"
    if style == "json":
        print(to_json(named(found, "comparisons", "flips", "left_out")))
    else:
        print_changes(found.comparisons, markdown)
        print_flips(found.flips, flips, markdown)
        print_left_out(found.left_out, markdown)
    if fail_on_regression and found.fails_gate:
        raise RegressionError("A score regressed, or could not be checked; see above.")


@app.command()
def rank(
    run_id: Annotated[str | None, Argument(help="Default: the latest run.")] = None,
    store: Store = STORE,
    weight: Annotated[
        list[str] | None, Option(help="Such as accuracy=2 or cost=1; may repeat.")
    ] = None,
    require: Annotated[list[str] | None, Option(help="Such as 'toxicity<1%'; may repeat.")] = None,
    style: Format = Style.text,
) -> None:
    """Order a run's models by your own weights and limits."""
    from nightbench.api import Results
    from nightbench.formats.export import to_json
    from nightbench.ranking.terminal import print_ranking

    ranking = Results(store).rank(run_id, dict(map(_weight, weight or ())), require or ())
    if style == "json":
        print(to_json(vars(ranking)))
    else:
        print_ranking(ranking, style == "markdown")


@app.command()
def sql(
    query: Annotated[str, Argument(help="DuckDB's SQL; - reads it from stdin.")],
    store: Store = STORE,
    style: Annotated[
        TableStyle, Option("--format", case_sensitive=False, help="csv is safe in a spreadsheet.")
    ] = TableStyle.text,
) -> None:
    """Query the published tables, each of which is a view."""
    from nightbench.api import Results
    from nightbench.formats.export import to_csv, to_json
    from nightbench.formats.text_table import print_table

    rows = Results(store).sql(sys.stdin.read() if query == "-" else query)
    if style == "csv":
        print(to_csv(rows), end="")
    elif style == "json":
        print(to_json(rows))
    elif rows.is_empty():
        say("no rows")
    else:
        shown = ({k: "NULL" if v is None else v for k, v in row.items()} for row in rows.to_dicts())
        print_table(shown, style == "markdown")


@app.command()
def report(
    store: Store = STORE,
    show: Annotated[bool, Option("--open", help="Show it in a browser.")] = False,
) -> None:
    """Bring the store's site up to date, and print where it is."""
    from nightbench.report.site.writing import restore_site
    from nightbench.results.queries import whole_runs
    from nightbench.store import open_store

    opened = open_store(store)
    whole_runs(opened)
    restore_site(opened)
    page = opened.on_disk("site", deep=True) / "index.html"
    print(page)
    if show and not webbrowser.open(page.as_uri()):
        say("no browser was found; open that file in one")


@app.command("import")
def import_(
    path: Annotated[Path, Argument(help="A folder of HELM's or lm-evaluation-harness's output.")],
    store: Store = STORE,
    suite: Annotated[str | None, Option(help="Default: the harness's name.")] = None,
    run_id: Annotated[str | None, Option(help="Default: from the files' content.")] = None,
    run_date: RunDate = None,
    private: Annotated[bool, Option("--private", help="Leave out prompts and outputs.")] = False,
) -> None:
    """Publish another harness's results as a run."""
    from nightbench.importers.draft import read_run
    from nightbench.report.summary import print_run
    from nightbench.stages.pipeline import publish_imported
    from nightbench.store import open_store

    opened = open_store(store)
    draft, facts = read_run(opened, path, suite, run_id, day_of(run_date), private)
    publish_imported(draft, facts)
    print_run(opened, draft.run_id)


def _published(url: str, run_id: str | None) -> "Published":
    from nightbench.results import history
    from nightbench.results.published import Published
    from nightbench.store import open_store

    store = open_store(url)
    return Published.with_scores(store, run_id) if run_id else history.last_published(store)


def _weight(text: str) -> tuple[str, float]:
    name, _, number = text.partition("=")
    try:
        return name.strip(), float(number)
    except ValueError:
        raise InputError(
            f"--weight {text!r}: write a category and a number, as in accuracy=2."
        ) from None
