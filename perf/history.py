"""Publishing night 365 beside night 2, and how quickly the site then opens.

Usage: python perf/history.py. Nights 3 to 363 are copies of the first two under other names.
"""

import shutil
import sys
import tempfile
import time
from datetime import timedelta
from pathlib import Path
from unittest.mock import patch

import numpy as np
import polars as pl
from measuring import markdown
from playwright.sync_api import sync_playwright

from nightbench.stages.publish import publish_draft

sys.path.append(str(Path(__file__).parent.parent / "tests" / "support"))

from nightbench.interpreter import collect_seldom
from nightbench.report.site import writing as site
from nightbench.results import commit
from nightbench.results.published import Published
from nightbench.store import open_store
from nightbench.tables import PUBLISHED, RUNS
from synthetic import drafted

MODELS, SCENARIOS, ITEMS, NIGHTS = 30, 5, 500, 365
PAGES = [
    *("home", "matrix", "scenario", "compare", "compare&base=night-1", "leaderboard", "trends"),
    *("trends&scenario=s0", "trends&scenario=s0&model=m0", "tradeoffs", "checks", "items"),
]
RANDOM = np.random.default_rng(0)
USUAL = RANDOM.random((MODELS, SCENARIOS, ITEMS)) < 0.6


def publish(store, night):
    """Seconds to validate, compare, and write the tables and the site."""
    right = USUAL ^ (RANDOM.random(USUAL.shape) < 0.025)
    scores = {f"m{m}": {f"s{s}": row for s, row in enumerate(rows)} for m, rows in enumerate(right)}
    draft, facts = drafted(store, night, scores)
    started = time.perf_counter()
    publish_draft(draft, facts, {})
    site.refresh_site(store)
    return time.perf_counter() - started


def copy_nights(store, nights):
    for night in nights:
        original, run_id = Published(store, f"night-{night % 2 + 1}"), f"night-{night}"
        for table in PUBLISHED:
            pieces = [each.with_columns(run_id=pl.lit(run_id)) for each in original.pieces(table)]
            if table is RUNS:
                later = pl.col("run_date") + timedelta(night - night % 2 - 1)
                pieces = [pieces[0].with_columns(later)]
            with store.writing(table.path(run_id)) as file:
                commit._write(file, table, pieces)
    # Only the chosen run's own pages are ever loaded, so the copies need none.
    summary = {"incidents": 0, "scenarios": [f"s{at}" for at in range(SCENARIOS)]}
    with patch.object(site, "_write_run", lambda _: summary):
        site.refresh_site(store)


def page_seconds(store):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for name in PAGES:
            page, started = browser.new_page(), time.perf_counter()
            page.goto(f"{Path(store.url, 'site/index.html').as_uri()}#page={name}")
            page.wait_for_function(
                "() => !document.querySelector('[aria-busy]') && document.querySelector('h1')"
            )
            yield name, f"{time.perf_counter() - started:.1f} s"
            page.close()


def main():
    collect_seldom()
    with tempfile.TemporaryDirectory() as folder:
        store = open_store(folder)
        publish(store, 1)
        second = publish(store, 2)
        copy_nights(store, range(3, NIGHTS - 1))
        publish(store, NIGHTS - 1)
        last = publish(store, NIGHTS)
        row = {
            "Night 2": f"{second:.1f} s",
            "Night 365": f"{last:.1f} s",
            "Ratio": f"{last / second:.1f}",
        }
        print(markdown([row]), markdown([dict(page_seconds(store))]), sep="\n\n")


if __name__ == "__main__":
    main()
