"""S3 away, a full disk, damaged files, and runs that meet in one store."""

import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest

from servers import Service, bucket_in, seaweedfs, wait_for

SHARD = 16


@pytest.mark.full
@pytest.mark.parametrize("seconds", [0, 30])
def test_s3_away_until_it_is_missed_or_longer(night, tmp_path, monkeypatch, seconds):
    def take_s3_away(_):
        if night.asked["model"] == SHARD + 8:
            server.kill()
            gone.set()

    with seaweedfs(tmp_path / "weed") as server:
        bucket_in(server)
        for name, value in server.settings.items():
            monkeypatch.setenv(name, value)
        night.store, night.before_answer, gone = "s3://bucket/s", take_s3_away, threading.Event()
        with night.reader(), night.process() as command:
            assert gone.wait(120)
            time.sleep(seconds)
            wait_for(lambda: "does not answer; waiting" in night.log, 60)
            server.start()

            assert command.finished() == 0, night.log

        night.assert_undisturbed(redone=0)


@pytest.mark.parametrize(
    "kilobytes", [72, *(pytest.param(size, marks=pytest.mark.full) for size in (28, 140, 240, 600))]
)
def test_a_full_disk(night, tmp_path, scheduler, kilobytes):
    if subprocess.call("unshare --map-root-user --mount true", shell=True):
        pytest.skip("needs `unshare`, to mount a small disk that only the command sees")
    (disk := tmp_path / "disk").mkdir()
    script = (
        f'mount -t tmpfs -o size={kilobytes}k none "$1" && "$2" -m nightbench run "$3" '
        '--store "$1" --run-id night; echo "status $?"; cp -r "$1" "$4"'
    )
    command = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, "sh", disk]
    with Service(
        [*command, sys.executable, night.suite, night.store], tmp_path / "night.log"
    ) as run:
        run.finished()

    assert "the disk is full" in night.log.splitlines()[-2]
    assert (night.log.endswith("status 1\n"), "Traceback" in night.log) == (True, False)
    with night.reader():
        assert night.run("--scheduler", scheduler).status == 0
    night.assert_undisturbed(redone=SHARD)


def flipped(data):
    return data[:40] + bytes([data[40] ^ 1]) + data[41:]


@pytest.mark.parametrize(
    "damage", [flipped, pytest.param(lambda data: data[:-30], marks=pytest.mark.full, id="cut")]
)
def test_damaged_cached_files_are_made_again(night, scheduler, damage):
    night.run("--scheduler", scheduler, "--run-date=2099-01-01", run_id="earlier")
    store = Path(night.store)
    derived = [*store.glob("requests/*"), *store.glob("instances/*.parquet")]
    for file in {min(store.glob("responses/*/file-*/*")), *derived, *store.glob("sources/*")}:
        file.write_bytes(damage(file.read_bytes()))

    outcome = night.run("--scheduler", scheduler)

    assert (outcome.status, "was damaged" in outcome.err) == (0, True)
    night.assert_undisturbed(redone=SHARD)


@pytest.mark.full
def test_two_runs_at_once_and_one_run_id_twice(night, scheduler):
    release = threading.Event()
    night.before_answer = lambda _: release.wait(120)
    where = ("--scheduler", scheduler)
    with night.reader(), night.process(*where) as one, night.process(*where, run_id="b") as other:
        logs = [night.folder / name for name in ("night.log", "b.log")]
        wait_for(lambda: all("requests to compute" in log.read_text() for log in logs), 120)

        twice = night.run(*where)
        release.set()

        assert (twice.status, "another process" in twice.err) == (1, True)
        assert (one.finished(), other.finished()) == (0, 0)

    night.assert_undisturbed(redone=SHARD)
    night.assert_undisturbed(redone=SHARD, run_id="b")
