"""One webhook message for a run that has news."""

import os
from collections.abc import Iterator
from datetime import date

import httpx
import polars as pl

from nightbench.alerts.ended_run import EndedRun, ended_run
from nightbench.alerts.message import incident_lines, notice, status_line
from nightbench.alerts.news import AlertState, Told, as_told, news
from nightbench.digests import digest
from nightbench.errors import InputError, NightbenchError
from nightbench.incidents.upkeep import catch_up
from nightbench.results import history
from nightbench.results.published import Published
from nightbench.store import Store
from nightbench.tables import INCIDENTS, typed_rows
from nightbench.tables.incidents import IncidentRow

WEBHOOK = "NIGHTBENCH_WEBHOOK_URL"
REPORT = "NIGHTBENCH_REPORT_URL"


def notify(
    store: Store, run_id: str, suite: str | None, day: date | None, cause: str | None = None
) -> str | None:
    """Returns the message, if there was one. The other arguments are those of `ended_run`."""
    url = os.environ.get(WEBHOOK)
    if not url:
        raise InputError(f"{WEBHOOK} is not set. Set it to a Slack-compatible webhook.")
    run = ended_run(store, run_id, suite, day, cause)
    # A trial run neither hears nor changes what the nights have told.
    path = f"notices/{digest(run.suite, None if run.official else run_id)}.json"
    catch_up(store)
    with store.lock("history/notices.lock", wait=True):
        state = AlertState.model_validate_json(store.read(path) if store.exists(path) else "{}")
        lines = [status_line(run.status, run.error)] if _note_status(state, run) else []
        shown = run.when if run.is_published else None
        nights = _nights(store, run, state)
        if len(nights) and (told := _note_incidents(state, store, nights)):
            lines += told
            shown = nights[history.ORDER].row(-1)
        text = None
        if lines:
            text = notice(f"{run.suite}, {(shown or run.when)[0]}", lines, _link(store, shown))
            _send(url, text)
        store.write(path, state.model_dump_json(indent=1).encode())
    return text


def _note_status(state: AlertState, run: EndedRun) -> bool:
    """Whether it is news. A backfill's says nothing about the nights since."""
    run_date = run.when[0]
    if state.latest_date and run_date < state.latest_date:
        before, state.backfill_status = state.backfill_status, run.status
    else:
        before, state.status, state.latest_date = state.status, run.status, run_date
    return run.status != before


def _nights(store: Store, run: EndedRun, state: AlertState) -> pl.DataFrame:
    """The runs that count, up to this one or a later one that was spoken of."""
    known = history.runs(store)
    if not run.official:
        return known.filter(history.SCORED, run_id=run.run_id)
    counted = known.filter(history.COUNTED, suite=run.suite)
    ends = (run.when, state.incidents_until or run.when)
    return counted.head(len(counted) - min(len(history.after(counted, each)) for each in ends))


def _note_incidents(state: AlertState, store: Store, nights: pl.DataFrame) -> list[str]:
    """Returns the lines that tell the news."""
    still_open = [each for each in _incidents(store, nights["run_id"][-1]) if each.state == "open"]
    if not nights["official"][-1]:  # What a trial only inherits, the nights have told.
        still_open = [each for each in still_open if each.worsened_run_id == each.run_id]
    unheard = history.after(nights, state.incidents_until) if state.incidents_until else nights
    found = news(state.incidents, still_open, unheard["run_id"])
    state.incidents = [as_told(each, state.incidents) for each in still_open]
    state.incidents_until = nights[history.ORDER].row(-1)
    return list(incident_lines(found, list(_closings(store, nights, found.closed))))


def _closings(store: Store, nights: pl.DataFrame, closed: list[Told]) -> Iterator[IncidentRow]:
    """How each ended. One that an exclusion or a backfill did away with has no such row."""
    for run_id, run_date in nights["run_id", "run_date"].reverse().rows():
        closed = [each for each in closed if each.opened_date <= run_date]
        if not closed:
            return
        for row in _incidents(store, run_id):
            if row.state != "open" and any(each.is_same(row) for each in closed):
                closed = [each for each in closed if not each.is_same(row)]
                yield row


def _incidents(store: Store, run_id: str) -> Iterator[IncidentRow]:
    return typed_rows(Published(store, run_id).frame(INCIDENTS), IncidentRow)


def _link(store: Store, run: history.When | None) -> str:
    site = os.environ.get(REPORT) or f"{store.url}/site/index.html"
    return f"{site}#run={run[-1]}" if run else site


def _send(url: str, text: str) -> None:
    """The address is a secret, so no message quotes it."""
    try:
        response = httpx.post(url, json={"text": text}, timeout=30)
        cause = None if response.is_success else f"status {response.status_code}"
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        cause = type(error).__name__
    if cause:
        raise NightbenchError(f"The webhook failed ({cause}). Check {WEBHOOK}, and notify again.")
