"""The package as users install it, run far from the checkout."""

import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import polars as pl
import pytest

from helpers import ROOT
from nightbench.digests import code_digest


def wheel(folder):
    subprocess.run([sys.executable, "-m", "build", "--outdir", folder, ROOT], check=True)
    return next(folder.glob("*.whl"))


@pytest.mark.full
@pytest.mark.parametrize("source", [wheel, lambda _: f"git+file://{ROOT}"], ids=["wheel", "git"])
def test_an_install_runs_the_starter_suite_by_command_and_by_dag(tmp_path, source):
    home = tmp_path / "venv"
    venv.create(home, with_pip=True)
    subprocess.run([home / "bin/pip", "install", "--no-deps", source(tmp_path)], check=True)
    # The libraries are borrowed from this environment; its link to the checkout is not followed.
    site = Path(sysconfig.get_path("purelib", vars={"base": home}))
    (site / "libraries.pth").write_text(sysconfig.get_path("purelib"))

    def nightbench(*arguments):
        return subprocess.check_output(
            [home / "bin/nightbench", *arguments], cwd=tmp_path, text=True
        )

    assert nightbench("dag", "folder").startswith(str(site))
    assert (Path(nightbench("dag", "plugins").strip()) / "nightbench_plugin.py").exists()
    ask = "from nightbench.digests import code_digest; print(code_digest())"
    if source is wheel:  # Or a checkout could not join a cluster that was installed from it.
        assert (
            subprocess.check_output([home / "bin/python", "-c", ask], text=True).strip()
            == code_digest()
        )
    assert "is complete" in nightbench("run", "starter", "--limit=2")
    assert "is complete" in nightbench("dag", "run", "starter", "--limit=3")
    scores = pl.read_parquet(tmp_path / "nightbench-store/tables/scores/*.parquet")
    assert scores.select(pl.n_unique("run_id", "model", "scenario")).row(0) == (2, 2, 2)
