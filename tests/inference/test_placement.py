"""Work for CPUs, on a cluster that also has a GPU worker with another build of torch."""

import os
from datetime import date
from importlib.metadata import version

import pytest
from distributed import Client, get_worker

from nightbench.errors import ModelError
from nightbench.inference.cluster.connection import Cluster
from nightbench.inference.cluster.dispatch import Dispatcher
from nightbench.inference.models.loading import load_engine
from nightbench.inference.models.model import Model, freeze, libraries
from nightbench.requests.work import on_cluster
from nightbench.suite.models import ModelSpec
from servers import Dask

OTHER_BUILD = version("torch").partition("+")[0] + "+cu999"


def gpu_worker(dask, folder):
    """It declares a GPU, and its torch is labelled as another build."""
    metadata = folder / "labels" / f"torch-{OTHER_BUILD}.dist-info" / "METADATA"
    metadata.parent.mkdir(parents=True)
    metadata.write_text(f"Name: torch\nVersion: {OTHER_BUILD}\n")
    path = os.pathsep.join(filter(None, [str(folder / "labels"), os.environ.get("PYTHONPATH")]))
    return dask.worker("--no-nanny", "--resources=GPU=1", "--name=gpu", PYTHONPATH=path)


def wait_for_workers(dask, count):
    with Client(dask.address, set_as_default=False) as client:
        client.wait_for_workers(count, timeout=60)


@pytest.mark.full
def test_a_cpu_model_is_planned_for_the_cpu_workers_and_runs_on_a_gpu_worker_too(
    nightbench, suite_file, tmp_path
):
    suite = suite_file({"scenario": "dyck", "limit": 2}, device="cpu", categories="accuracy")
    with Dask(tmp_path) as dask:
        options = ("--run-id=mixed", "--scheduler", dask.address)
        gpu_worker(dask, tmp_path)
        cpu_worker = dask.worker("--no-nanny")
        wait_for_workers(dask, 2)
        assert nightbench("plan", suite, *options).status == 0
        cpu_worker.kill()

        outcome = nightbench("run", suite, *options)

    outcome.run_id = "mixed"
    assert outcome.status == 0, outcome.err
    assert outcome.row("models")["device"] == "cpu"
    assert outcome.row("models")["libraries"] == libraries()


def test_cpu_models_and_code_go_only_to_workers_that_declare_a_cpu(tmp_path):
    with Dask(tmp_path) as dask:
        gpu_worker(dask, tmp_path)
        dask.worker("--no-nanny", "--resources=CPU=1", "--name=cpu")
        wait_for_workers(dask, 2)
        cluster = Cluster(scheduler=dask.address)

        places = on_cluster(None, cluster, [lambda _: get_worker().name] * 8)
        places.append(cluster.call(lambda: get_worker().name, on_cpu=True))
        with cluster.connect() as client:
            model = Model(spec=ModelSpec(id="m"), device="cpu")
            fleet = Dispatcher(client, None, None)._fleet(model)
            places += client.gather([fleet.submit(lambda: get_worker().name) for _ in range(8)])

    assert set(places) == {"cpu"}


@pytest.mark.parametrize(("device", "torch"), [("cpu", "1.0.0+cpu"), ("cuda", OTHER_BUILD)])
def test_another_release_or_on_a_gpu_another_build_is_refused(tiny_model, device, torch):
    model = freeze(ModelSpec(id=tiny_model, dtype="float32"), date.today())
    model.device = device
    model.libraries = libraries().replace(f"torch {version('torch')}", f"torch {torch}")

    with pytest.raises(ModelError, match="The run was planned for"):
        load_engine(model)
