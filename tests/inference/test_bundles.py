"""Shards that are answered together, and stored as they come."""

import threading
import time

import numpy as np
import polars as pl
import pytest

from helpers import SUPPORT, write_rows
from mock_server import refusal, reply, serving
from nightbench.inference.budget import Usage
from nightbench.inference.cluster import recorder
from nightbench.inference.cluster.recorder import Provenance, Recorder
from nightbench.inference.cluster.sharding import Bundle, Cut, Shard, bundles_for
from nightbench.inference.engine.requests import Request, Response
from nightbench.inference.engine.shared_clock import SharedClock
from nightbench.inference.models.model import Model
from nightbench.inference.responses import REQUEST, as_row
from nightbench.store import open_store
from nightbench.suite.models import ModelSpec
from servers import Dask, wait_for

LOCAL = Model(spec=ModelSpec(id="m"))


def sizes(bundles):
    return [len(bundle.shards) for bundle in bundles]


def test_each_worker_gets_one_bundle_of_the_writing_after_the_scoring():
    shards = [Shard("s", "c", "f", str(at), writes=at >= 2) for at in range(12)]

    assert sizes(bundles_for(LOCAL, shards, workers=3, budget=False)) == [1, 1, 4, 3, 3]
    assert sizes(bundles_for(LOCAL, shards, workers=3, budget=True)) == [1] * 12
    assert sizes(bundles_for(LOCAL, shards[2:] * 10, workers=1, budget=False)) == [25] * 4


def test_a_reply_is_stored_while_the_next_is_still_being_written(tmp_path, monkeypatch):
    monkeypatch.setattr(recorder, "SECONDS_BETWEEN_SAVES", 0.05)
    store = open_store(str(tmp_path))
    rows = [as_row(Request(np.array([token]), max_tokens=9)) for token in (1, 2)]
    shard = Shard("shards", "cache", "failures").holding(store, Cut(pl.DataFrame(rows, REQUEST), 1))
    told = []
    recording = Recorder(store, Bundle([shard]), told.append)

    def answers():
        first, second = recording.requests
        yield first, Response(text="quick", seconds=0.25)
        wait_for(lambda: store.files("cache"), 10, step=0.02)
        yield second, Response(error="no")

    recording.record(answers(), lambda: Usage(tokens=7), lambda: Provenance("trie"))

    (kept,), (failed,) = (map(store.read_frame, store.files(it)) for it in ("cache", "failures"))
    assert kept["text", "seconds", "tokens_computed"].rows() == [("quick", 0.25, 7)]
    assert failed["error"].to_list() == ["no"]
    assert [each.requests for each in told] == [1, 2]


def test_shares_of_time_add_up_to_the_whole(monkeypatch):
    monkeypatch.setattr(time, "perf_counter", iter([0, 0, 2, 6, 7]).__next__)
    clock = SharedClock()

    clock.start("long")
    clock.start("short")

    assert (clock.stop("short"), clock.stop("long")) == (2, 5)


def numbered(tmp_path, texts, name="q"):
    path = write_rows(tmp_path / f"{name}.csv", {"text": list(texts), "answer": "yes"})
    return {"path": path, "prompt": "{text}", "answer": "answer"}


def served(url, **keys):
    return [{"id": "m", "backend": "openai", "base_url": url, "chat": False, **keys}]


def test_one_slow_call_holds_back_no_other_shard_or_scenario(run, tmp_path):
    others_done = threading.Event()

    def script(call):
        if call is calls[0]:
            others_done.wait(30)
        elif len(calls) == 120:
            others_done.set()
        return reply("yes")

    entries = [numbered(tmp_path, (f"{name} {at}" for at in range(60)), name) for name in "ab"]
    with serving(script) as (url, calls):
        run(*entries, models=served(url, concurrency=2), categories="accuracy")

    assert calls[0].ended > calls[-1].started


def most_in_flight(calls):
    return max(sum(it.started <= at.started < it.ended for it in calls) for at in calls)


@pytest.mark.parametrize(
    ("fields", "keys", "grows"),
    [
        ({"stop_reason": None}, {}, True),
        ({}, {}, False),
        ({"stop_reason": None}, {"concurrency": 8}, False),
        ({"stop_reason": None}, {"timeout": 3}, False),
    ],
    ids=["vllm", "an API", "as the suite says", "near its timeout"],
)
def test_more_calls_go_to_a_server_that_batches_them(run, tmp_path, fields, keys, grows):
    entry = numbered(tmp_path, map(str, range(100 if grows else 24)))
    with serving(lambda _: time.sleep(0.5) or reply("yes", **fields)) as (url, calls):
        run(entry, models=served(url, **keys), categories="accuracy")

    assert most_in_flight(calls) > 24 if grows else most_in_flight(calls) == 8


def test_a_rate_limit_brings_them_down_again_and_loses_nothing(run, tmp_path):
    room = threading.Semaphore(12)

    def script(_):
        if not room.acquire(blocking=False):
            return refusal(429)
        time.sleep(0.1)
        room.release()
        return reply("yes", stop_reason=None)

    with serving(script) as (url, calls):
        outcome = run(
            numbered(tmp_path, map(str, range(200))), models=served(url), categories="accuracy"
        )

    assert outcome.row("models")["status"] == "complete"
    assert 200 < len(calls) < 260


@pytest.mark.full
def test_a_death_in_a_bundle_redoes_only_what_was_not_stored(run, tmp_path):
    texts = [f"{at:03} {'poison' if at == 70 else 'item'}" for at in range(100)]
    with Dask(tmp_path) as dask:
        dask.worker("--preload", SUPPORT / "instant.py")
        options = ("--scheduler", dask.address)

        outcome = run(
            numbered(tmp_path, texts),
            options=options,
            status=1,
            shard_tokens=40,
            categories="accuracy",
        )

    errors = outcome.table("predictions")["error"].drop_nulls()
    assert len(errors) == 1
    assert "killed its worker" in errors[0]
    assert pl.read_parquet(outcome.store / "responses/*/*/*.parquet").height == 99
