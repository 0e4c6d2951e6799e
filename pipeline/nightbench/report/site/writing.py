"""Keeps the store's static site in step with its published runs."""

from typing import Any

import polars as pl

from nightbench.comparison.history import of_suite, with_latest_names
from nightbench.digests import sha256
from nightbench.incidents.upkeep import catch_up
from nightbench.report.site.data import (
    VERSION,
    Tables,
    as_json,
    as_script,
    data_path,
    file_key,
    with_file_keys,
)
from nightbench.report.site.item_tables import (
    calibration_curve,
    item_table,
    items_in_chunk,
    prediction_chunks,
)
from nightbench.report.site.run_tables import (
    assurance_tables,
    check_tables,
    ranking_tables,
    summary_tables,
)
from nightbench.report.site.score_tables import described, resampled_headlines
from nightbench.report.site.static_files import write_static_files
from nightbench.report.site.trends import trend_files
from nightbench.results import history
from nightbench.results.published import Published
from nightbench.store import Store
from nightbench.tables import (
    COMPARISONS,
    INCIDENTS,
    INSTANCE_SCORES,
    ITEM_GROUPS,
    PREDICTIONS,
    RESAMPLES,
    SCORES,
)
from nightbench.tables.table import INTEGER, TEXT

LOCK_PATH = "history/site.lock"
# The runs whose data is written. Each version has its own list, so a new one starts with none.
BUILT_RUNS_PATH = f"site/built-{VERSION}.parquet"
BUILT_RUNS_SCHEMA = pl.Schema(
    {"run_id": TEXT, "stamp": TEXT, "incidents": INTEGER, "scenarios": pl.List(TEXT)}
)


def refresh_site(store: Store) -> None:
    """Writes the pages of runs that are new or were published again, and the index last."""
    catch_up(store)
    with store.lock(LOCK_PATH, wait=True):
        runs = _runs(store)
        built_runs = _built_runs(store, runs)
        new_runs = runs.join(built_runs, on="run_id", how="anti", maintain_order="left")

        newly_built = []
        for run_id, stamp in new_runs.select("run_id", "stamp").rows():
            index_columns = _write_run(Published(store, run_id))
            newly_built.append({"run_id": run_id, "stamp": stamp, **index_columns})
        for (suite,), suite_runs in new_runs.group_by("suite"):
            _write_trends(store, suite, set(suite_runs["month"]), runs)
        built_runs = pl.concat([built_runs, pl.DataFrame(newly_built, BUILT_RUNS_SCHEMA)])
        store.write_frame(BUILT_RUNS_PATH, built_runs)

        write_static_files(store)
        index = runs.join(built_runs, on=["run_id", "stamp"], maintain_order="left")
        index = with_file_keys(index.drop("stamp", "has_incident_table"), "suite")
        _write_data(store, "index", {"runs": index, "renames": _renames(store, runs)})


def restore_site(store: Store) -> None:
    """The same, and any file that has gone missing is written again."""
    refresh_site(store)
    with store.lock(LOCK_PATH, wait=True):
        runs = _runs(store)
        present = store.listing("site/data", deep=True).keys()
        for run_id in runs["run_id"]:
            files = store.cached_frame(_list_path(run_id))
            if files is None or not present >= set(files["path"]):
                _write_run(Published(store, run_id))
        for (suite,), own in runs.group_by("suite"):
            _write_trends(store, suite, set(own["month"]), runs)


def remove_unused_pages(store: Store) -> None:
    """Those of runs that were deleted, and the texts and trends that only they had."""
    with store.lock(LOCK_PATH, wait=True):
        runs = _runs(store)
        run_ids = set(runs["run_id"])
        used = {path for each in run_ids for path in store.read_frame(_list_path(each))["path"]}
        for (suite,), own in runs.group_by("suite"):
            used.update(_write_trends(store, suite, set(own["month"]), runs))
        for folder in ("text", "trends"):
            for path in store.listing(f"site/data/{folder}", deep=True).keys() - used:
                store.delete(path)
        for path in store.listing("site/data/runs", deep=True):
            if path.split("/")[3] not in run_ids:
                store.delete(path)
        store.prune("site/data")


def _runs(store: Store) -> pl.DataFrame:
    return history.runs(store).with_columns(month=pl.col("run_date").dt.strftime("%Y-%m"))


def _list_path(run_id: str) -> str:
    """The list of the files that a run's pages load."""
    return f"site/data/runs/{run_id}/files.parquet"


def _renames(store: Store, runs: pl.DataFrame) -> pl.DataFrame:
    """Each run's models that have since been renamed, so that their trends go on."""
    frames = [pl.DataFrame(schema=dict.fromkeys(["run_id", "model", "latest_name"], TEXT))]
    for suite in runs["suite"].unique(maintain_order=True):
        counted = runs.filter(history.COUNTED)["run_id"].implode()
        scores = of_suite(store, suite, runs).filter(pl.col("run_id").is_in(counted))
        names = with_latest_names(scores, {}).select("run_id", "model", "latest_name")
        frames.append(
            names.filter(pl.col("model") != pl.col("latest_name")).unique(maintain_order=True)
        )
    return pl.concat(frames)


def rewrite_run(run: Published) -> None:
    """After one of its tables has changed."""
    refresh_site(run.store)
    with run.store.lock(LOCK_PATH, wait=True):
        _write_run(run)


def _built_runs(store: Store, runs: pl.DataFrame) -> pl.DataFrame:
    """Those of `runs` whose data was written after they were last published."""
    built_runs = store.cached_frame(BUILT_RUNS_PATH)
    if built_runs is None:
        return BUILT_RUNS_SCHEMA.to_frame()
    return built_runs.join(runs, on=["run_id", "stamp"], how="semi")


def _write_run(run: Published) -> dict[str, Any]:
    """Returns what the index says of the run, besides its row of the `runs` table."""
    scores = described(run.frame(SCORES))
    comparisons = run.frame(COMPARISONS)
    of_scenarios = {
        "scores": scores,
        "comparisons": comparisons,
        "resamples": resampled_headlines(scores, run.frame(RESAMPLES)),
    }
    groups = run.frame(ITEM_GROUPS)
    paths = [
        _write_run_data(run, "ranking", ranking_tables(run, scores)),
        _write_run_data(run, "checks", check_tables(run)),
        _write_run_data(run, "assurance", assurance_tables(run)),
    ]
    scenarios = scores["scenario"].unique(maintain_order=True).to_list()
    for scenario in scenarios:
        own = {name: rows.filter(scenario=scenario) for name, rows in of_scenarios.items()}
        paths += _write_scenario(run, scenario, own, groups.filter(scenario=scenario))
    paths.append(_write_run_data(run, "summary", summary_tables(run, scores, comparisons)))

    run.store.write_frame(_list_path(run.run_id), pl.DataFrame({"path": paths}))
    return {"incidents": len(run.frame(INCIDENTS, state="open")), "scenarios": scenarios}


def _write_scenario(
    run: Published, scenario: str, tables: Tables, groups: pl.DataFrame
) -> list[str]:
    """A file of items for each model, with their texts, and one of scores. Returns the paths."""
    curves = []
    paths: list[str] = []
    key = file_key(scenario)
    for model in tables["scores"]["model"].unique(maintain_order=True):
        instance_scores = run.frame(INSTANCE_SCORES, model=model, scenario=scenario)
        text_files = _write_texts(run.store, run.frame(PREDICTIONS, model=model, scenario=scenario))
        items = item_table(instance_scores, list(text_files.values()), groups)
        paths += [*text_files, _write_run_data(run, f"{key}-{file_key(model)}", {"items": items})]
        curves.append(calibration_curve(instance_scores).with_columns(model=pl.lit(model)))
    return [*paths, _write_run_data(run, key, {**tables, "calibration": pl.concat(curves)})]


def _write_texts(store: Store, predictions: pl.DataFrame) -> dict[str, pl.DataFrame]:
    """Returns the items in each file. Files are named by content, so nights share them."""
    text_files = {}
    for chunk in prediction_chunks(predictions):
        chunk_json = as_json({"predictions": chunk})
        file_name = sha256(chunk_json)[:32]
        path = data_path(f"text/{file_name}")
        if not store.exists(path):
            store.write(path, as_script(chunk_json))
        text_files[path] = items_in_chunk(chunk, file_name)
    return text_files


def _write_trends(store: Store, suite: str, months: set[str], runs: pl.DataFrame) -> list[str]:
    """Returns their paths."""
    return [_write_data(store, *file) for file in trend_files(store, suite, months, runs)]


def _write_run_data(run: Published, name: str, tables: Tables) -> str:
    return _write_data(run.store, f"runs/{run.run_id}/{name}", tables)


def _write_data(store: Store, name: str, tables: Tables) -> str:
    store.write(data_path(name), as_script(as_json(tables)))
    return data_path(name)
