"""`nightbench check`: each thing that a suite needs is tried, and none stops the others."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from tempfile import TemporaryDirectory
from threading import Lock

from nightbench.comparison.nightly import check_baseline
from nightbench.datasets import sources
from nightbench.datasets.dataset import Fetcher
from nightbench.datasets.probing import probe
from nightbench.errors import NightbenchError, SourceError, describe
from nightbench.functions.scoring import check_functions
from nightbench.inference.cluster.connection import Cluster
from nightbench.items import Item
from nightbench.judges.planning import judge_spec
from nightbench.lm_eval_tasks.planning import fault_in_task
from nightbench.methods import method_named
from nightbench.methods.prompting import Prompting
from nightbench.metrics.scoring import Scoring
from nightbench.planning.entries import is_at_hand, planned_entry
from nightbench.planning.placement import Placement
from nightbench.preflight import probes
from nightbench.prompts.encoders import encoder_of
from nightbench.prompts.layout import Layout
from nightbench.run.settings import perturbations_of, prompting_of, scenario_of, scoring_of
from nightbench.scenarios import Source
from nightbench.store import Store, open_store
from nightbench.suite.judges import judge_for
from nightbench.suite.models import ModelSpec
from nightbench.suite.scenarios import ScenarioSpec
from nightbench.suite.suite import Suite
from nightbench.trackers.sending import check_trackers

AT_ONCE, FILES_AT_ONCE = 16, 4
GREETING = Prompting("generate", Layout(), max_tokens=16)

Trial = Callable[[], str | None]  # Returns or raises why it failed.

_one_file_at_a_time = Lock()  # Each is held in memory, and Great Expectations has one context.


@dataclass(frozen=True)
class Finding:
    subject: str
    fault: str | None
    is_optional: bool = False  # A run would go on without it.


def findings(store: Store, suite: Suite, cluster: Cluster) -> list[Finding]:
    of_cluster = _tried(
        f"cluster {cluster.scheduler or 'of local workers'}", partial(_join, cluster)
    )
    if of_cluster.fault:  # The rest can still be tried from here.
        cluster = Cluster()
    with ThreadPoolExecutor(AT_ONCE) as pool:
        tried = pool.map(lambda each: _tried(*each), _trials(store, suite, cluster))
        return [of_cluster, *tried]


def _trials(store: Store, suite: Suite, cluster: Cluster) -> Iterator[tuple[str, Trial, bool]]:
    yield f"store {store.url}", store.check_writable, False
    if suite.baseline:
        yield f"baseline {suite.baseline.run_id}", partial(check_baseline, store, suite), False
    if any(settings for _, settings in suite.trackers):
        yield "trackers", partial(check_trackers, suite), False
    for spec in suite.scenarios:
        yield f"scenario {spec.name}", partial(_scenario, store, suite, spec), spec.optional
    placement = Placement(store, suite, cluster, run_name="check")
    for model in suite.models:
        yield f"model {model.name}", partial(_model, placement, model), False
    scorings = list(_scorings(suite))
    for key in dict.fromkeys(judge_for(role) for each in scorings for role in each.judges):
        is_off = getattr(suite.judges, key) is None and key in suite.judges.model_fields_set
        yield f"judge {key}", partial(_judge, placement, key), is_off
    if any(metric.runs_code for each in scorings for metric in each.metrics):
        trial = partial(cluster.call, probes.run_in_sandbox, suite.sandbox, on_cpu=True)
        yield "sandbox", trial, False


def _tried(subject: str, trial: Trial, is_optional: bool = False) -> Finding:
    try:
        fault = trial()
    except (NightbenchError, OSError) as error:
        fault = describe(error)
    if fault:  # There is no run to repeat.
        fault = " ".join(fault.replace("Repeat the run id.", "Try again later.").split())
    return Finding(subject, fault, is_optional)


def _join(cluster: Cluster) -> None:
    cluster.environment()


def _scorings(suite: Suite) -> Iterator[Scoring]:
    for spec in suite.scenarios:
        if spec.lm_eval:  # It needs no judge and no sandbox.
            continue
        with suppress(NightbenchError):  # Its own line says so.
            yield _scoring(suite, spec)


def _scoring(suite: Suite, spec: ScenarioSpec) -> Scoring:
    scenario = scenario_of(spec)
    return scoring_of(spec, scenario, prompting_of(spec, scenario, suite), suite)


def _scenario(store: Store, suite: Suite, spec: ScenarioSpec) -> str | None:
    if spec.lm_eval:
        with _one_file_at_a_time:
            return fault_in_task(spec)
    scenario = scenario_of(spec)
    check_functions([_scoring(suite, spec)])
    if not is_at_hand(spec):
        return scenario.access
    for perturbation in perturbations_of(spec, scenario, suite):
        if perturbation.words:
            sources.read_file(perturbation.words)
    needed = sources.needed(spec, scenario, prompting_of(spec, scenario, suite).shots)
    if spec.scenario and spec.path:
        needed = sources.local_copies(spec, needed)
    if not spec.scenario and not any(map(sources.is_download, needed)):
        return _fault_in_rows(suite, spec)
    return _first_fault(store, [each for each in needed if not each.optional])


def _fault_in_rows(suite: Suite, spec: ScenarioSpec) -> str | None:
    """As ingest would find it. Such a fault stops the whole night."""
    with _one_file_at_a_time, TemporaryDirectory() as folder:
        store = open_store(folder)
        dataset = Fetcher(store).dataset(planned_entry(store, suite, spec))
        checks = dataset.ingest()
    if isinstance(checks, SourceError):
        raise checks
    return next((dataset.labelled(each).detail for each in checks if each.blocks), None)


def _first_fault(store: Store, needed: list[Source]) -> str | None:
    """The rest are not tried, since a host that is down would take its time over each."""
    files = {source.url: source for source in needed}.values()
    with ThreadPoolExecutor(FILES_AT_ONCE) as pool:
        fault = next(filter(None, pool.map(partial(probe, store), files)), None)
        pool.shutdown(cancel_futures=True)
    return fault


def _judge(placement: Placement, key: str) -> str | None:
    return _model(placement, judge_spec(placement.suite, key))


def _model(placement: Placement, spec: ModelSpec) -> str | None:
    """A local model's files are found, and its weights are not read."""
    model = placement.freeze(spec, datetime.now(UTC).date())
    if not model.served:
        return None
    asked = method_named("generate").ask(GREETING, encoder_of(model), (), Item("Say hello."))
    return placement.cluster.call(probes.ask, model.spec, asked.requests[0])
