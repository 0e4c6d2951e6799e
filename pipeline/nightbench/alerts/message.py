"""A run's news as a Slack message."""

from collections.abc import Iterator, Sequence
from html import escape
from textwrap import shorten

from nightbench.alerts.news import News
from nightbench.incidents.events import age, days, events, headline, why
from nightbench.tables.incidents import IncidentRow

LINES_SHOWN = 10
ERROR_CHARACTERS = 600
STATUSES = {
    "failed": "Failed: the run has no scores.",
    "partial": "Partly failed: some scores are missing.",
    "complete": "Recovered: the run is complete again.",
}
OPENINGS = {"drop": "Regression", "unchecked": "Not checked"}


def status_line(status: str, error: str | None) -> str:
    return f"{STATUSES[status]} {shorten(error or '', ERROR_CHARACTERS, placeholder=' …')}".rstrip()


def incident_lines(news: News, closings: Sequence[IncidentRow]) -> Iterator[str]:
    """`closings` are the last rows of the closed incidents, where they have any."""
    for event in events(news.opened):
        yield _worse(OPENINGS[event[0].kind], event)
    for event in events(news.deepened):
        yield _worse("Deepened", event)
    for state in ("recovered", "accepted"):
        for event in events(each for each in closings if each.state == state):
            opened = f"it opened {days(event[0])} before, in {event[0].opened_run_id}"
            yield f"{state.capitalize()}: {headline(event)}; {opened}."
    for told in news.closed:
        if not any(map(told.is_same, closings)):
            yield f"Closed: {told.model} on {told.scenario}, now that the runs before have changed."


def _worse(label: str, event: list[IncidentRow]) -> str:
    first = event[0]
    line = f"{label}: {headline(event)}, against {first.good_run_id}; {age(first)}. {why(event)}"
    if first.changes and first.kind == "drop":
        line += f" Set-up: {'; '.join(first.changes)}."
    return line


def notice(title: str, lines: Sequence[str], link: str) -> str:
    shown = list(lines[:LINES_SHOWN])
    if len(lines) > LINES_SHOWN:
        shown.append(f"And {len(lines) - LINES_SHOWN} more.")
    # To Slack, text in angle brackets is a link or a mention.
    return escape("\n".join([f"nightbench: {title}", *shown, f"Report: {link}"]), quote=False)
