"""Where each model runs: its device, its number format and its engine."""

import os
from dataclasses import dataclass
from datetime import date
from functools import cached_property

import polars as pl

from nightbench.errors import ModelError
from nightbench.inference.backends.credentials import variables_digest
from nightbench.inference.cluster.connection import Cluster
from nightbench.inference.models import fitting
from nightbench.inference.models.model import Model, freeze
from nightbench.inference.vllm import installation
from nightbench.results import history
from nightbench.results.published import Published
from nightbench.run.paths import responses_of
from nightbench.store import Store
from nightbench.suite.models import ModelSpec
from nightbench.suite.suite import Suite
from nightbench.tables import MODELS


@dataclass(frozen=True)
class Placement:
    """Freezes models and judges for one run."""

    store: Store
    suite: Suite
    cluster: Cluster
    run_name: str  # Stands in for the revision of a served model that states none.

    def freeze(self, spec: ModelSpec, day: date) -> Model:
        """With where it runs, which completes its fingerprint."""
        model = freeze(spec, day)
        try:
            if model.served:
                self._place_served(model)
            else:
                self._place_local(model)
        except ModelError as error:
            raise spec.error(str(error)) from None
        return model

    def _place_served(self, model: Model) -> None:
        spec = model.spec
        key = spec.api_key_env
        if key and not self.cluster.scheduler and not os.environ.get(key):
            raise ModelError(f"{key} is not set. Set it to the server's key.")
        if not spec.prices and self.suite.budget and self.suite.budget.money:
            raise ModelError(f"a `money` budget needs the `prices` of {model.name}. Add them.")
        model.only_in_run = None if model.revision else self.run_name
        if spec.variables:
            model.variables_digest = self.cluster.call(variables_digest, spec)

    def _place_local(self, model: Model) -> None:
        checkpoint = model.checkpoint
        assert checkpoint
        model.device = self._device
        _, model.libraries = self._environment
        on_gpus = model.device == "cuda"
        if checkpoint.quantization and model.spec.dtype == "int8":
            raise ModelError(f"{model.spec.id} is quantized already. Remove `dtype`.")
        usual = fitting.own_dtype(checkpoint) if on_gpus or checkpoint.quantization else "float32"
        model.spec = model.spec.model_copy(update={"dtype": model.spec.dtype or usual})
        model.vllm = self._vllm_for(model)
        if on_gpus:
            model.gpus = fitting.gpus_needed(fitting.weight_bytes(model), self._gpu_memory)
        # The check imports transformers, which a model that has run before can do without.
        if not model.vllm and not self.store.listing(responses_of(model), deep=True):
            self.cluster.call(fitting.check_loadable, model, on_cpu=model.device == "cpu")

    def _vllm_for(self, model: Model) -> str | None:
        obstacle = _obstacle_to_vllm(model)
        if model.spec.engine != "vllm":
            by_default = model.spec.engine == "auto" and model.device == "cuda"
            return self._vllm if by_default and not obstacle else None
        if obstacle:
            raise ModelError(f"vLLM is not used for {obstacle}. Remove `engine`.")
        if not self._vllm:
            raise ModelError(
                f"the workers have no vLLM. Set {installation.COMMAND} there to its `vllm` "
                "command, or remove `engine`."
            )
        return self._vllm

    @cached_property
    def _device(self) -> str:
        devices, _ = self._environment
        wanted = self.suite.device
        if wanted not in ("auto", *devices):
            raise self.suite.error(f"the workers have no {wanted}. Use `device: {devices[0]}`.")
        if wanted != "auto":
            return wanted
        if "cuda" not in devices and (run_id := self._last_run_if_on_gpus()):
            raise self.suite.error(
                f"its last run, {run_id}, was on GPUs, and the workers now have none. "
                f"Bring them back, or set `device: {devices[0]}` to run without them."
            )
        return devices[0]

    def _last_run_if_on_gpus(self) -> str | None:
        nights = history.runs(self.store).filter(history.SCORED, pl.col("official"))
        run_id = nights.filter(suite=self.suite.name)["run_id"].last()
        if run_id and "cuda" in Published(self.store, str(run_id)).frame(MODELS)["device"]:
            return str(run_id)
        return None

    @cached_property
    def _environment(self) -> tuple[list[str], str]:
        return self.cluster.environment(self.suite.device)

    @cached_property
    def _gpu_memory(self) -> list[int]:
        return self.cluster.call(fitting.gpu_memory)

    @cached_property
    def _vllm(self) -> str | None:
        return self.cluster.call(installation.installed, on_cpu=self._device == "cpu")


def _obstacle_to_vllm(model: Model) -> str | None:
    assert model.checkpoint
    spec = model.spec
    obstacles = {
        "a model with an `adapter`": spec.adapter,
        "`int8`": spec.dtype == "int8",
        "an encoder-decoder": model.checkpoint.encoder_decoder,
        "a judge that writes nothing": model.head.kind != "generator",
        "an Apple GPU": model.device == "mps",
    }
    return next((name for name, found in obstacles.items() if found), None)
