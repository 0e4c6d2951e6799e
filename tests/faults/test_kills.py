"""SIGKILL for a worker, the scheduler or the command, in each stage."""

import threading

import polars as pl
import psutil
import pytest

from helpers import SUPPORT, write_rows
from nightbench.api import Results
from nightbench.run.reports import STAGES
from servers import Dask, wait_for

SHARD = 16
IN_CI = [("worker", "infer"), ("scheduler", "infer"), ("command", "publish")]
CASES = [
    pytest.param(victim, stage, marks=() if (victim, stage) in IN_CI else pytest.mark.full)
    for victim in ("worker", "scheduler", "command")
    for stage in STAGES
]


def kill_during(night, stage, kill):
    """In the middle of the second shard, where the stage has shards."""
    if asked := {"infer": "model", "score": "judge"}.get(stage):
        reached, killed = threading.Event(), threading.Event()

        def hold(_):
            if night.asked[asked] == SHARD + 8:
                reached.set()
                killed.wait(60)

        night.before_answer = hold
        assert reached.wait(120)
        kill()
        killed.set()
    else:
        first_table = night.folder / "store/tables/models/night.parquet"
        begun = first_table.exists if stage == "publish" else lambda: f"{stage} night" in night.log
        wait_for(begun, 120, step=0.001)
        kill()


@pytest.mark.parametrize(("victim", "stage"), CASES)
def test_a_kill_loses_at_most_the_shard_in_flight(night, tmp_path, victim, stage):
    with Dask(tmp_path) as dask, night.reader():
        worker = dask.worker("--no-nanny")
        with night.process("--scheduler", dask.address) as command:
            victims = {"worker": worker, "scheduler": dask.scheduler, "command": command}
            kill_during(night, stage, victims[victim].kill)
            if victim == "scheduler":
                worker.kill()  # It would end by itself.
                dask.scheduler.start()
            if victim != "command":
                worker.start()
            status = command.finished()

        assert status == 0 or victim != "worker", night.log
        assert "Traceback" not in night.log
        if status:
            assert night.run("--scheduler", dask.address).status == 0

    night.assert_undisturbed(redone=SHARD)


@pytest.mark.full
def test_a_request_that_always_kills_its_worker_fails_alone(night, tmp_path):
    def kill_the_worker(call):
        if call.text == "item 20":
            for child in psutil.Process(nanny.process.pid).children():
                if "resource_tracker" not in " ".join(child.cmdline()):
                    child.kill()

    night.before_answer = kill_the_worker
    with Dask(tmp_path) as dask, night.reader():
        nanny = dask.worker()

        assert night.run("--scheduler", dask.address).status == 1

        results = Results(night.store)
        failed = results.table("predictions").drop_nulls("error")
        assert failed["prompt"].to_list() == ["item 20"]
        assert "killed its worker" in failed["error"][0]
        assert results.table("runs")["status", "requests_failed"].row(0) == ("partial", 1)
        assert results.table("scores").filter("is_main")["n", "n_failed"].row(0) == (63, 1)
        night.before_answer = lambda _: None
        assert night.run("--scheduler", dask.address).status == 0

    # Its shard dies among the others and then alone, and after that come the pieces.
    night.assert_undisturbed(redone=2 * SHARD + 2 + 2)


@pytest.mark.full
def test_the_same_holds_for_a_local_model_with_shards_queued_behind_it(
    nightbench, suite_file, tmp_path
):
    texts = [f"text {at} {'poison' if at == 7 else 'food'}" for at in range(40)]
    path = write_rows(tmp_path / "t.csv", {"text": texts, "answer": "yes"})
    entry = {"path": path, "prompt": "{text}", "answer": "answer"}
    suite = suite_file(entry, categories="accuracy", shard_tokens=150)
    with Dask(tmp_path) as dask:
        dask.worker("--preload", SUPPORT / "instant.py")

        outcome = nightbench("run", suite, "--scheduler", dask.address)

    assert outcome.status == 1, outcome.err
    predictions = Results(outcome.store).table("predictions")
    assert predictions.filter(pl.col("output").is_null())["prompt"].to_list() == [texts[7]]
