"""Which DAGs there are, and what a trigger may ask of them."""

from types import SimpleNamespace

import pytest

from nightbench.errors import InputError
from nightbench.orchestration import connections
from nightbench.orchestration.schedules import chosen_suite, scheduled
from nightbench.orchestration.triggers import only_resumes, plan_options, run_id_for
from nightbench.run.paths import RUN_ID

FORM = dict.fromkeys(["models", "limit", "baseline", "run_id"])
SOUND = "models: [m]\nscenarios: [dyck]\n"


def test_run_ids_are_valid_and_differ_between_dags_and_runs():
    runs = [
        (dag, f"manual__2026-12-25T12:30:34{zone}00:00") for dag in ("a", "_é") for zone in "+-"
    ]

    ids = {run_id_for(*run) for run in runs}

    assert len(ids) == 4
    assert all(map(RUN_ID.fullmatch, ids))


def test_a_broken_suite_keeps_its_schedule_and_hides_no_other(tmp_path, monkeypatch):
    files = {
        "a.yaml": f'schedule: "0 2 * * *"  # UTC\n{SOUND}oops: [',
        "b.yml": f"schedule: '@daily'\n{SOUND}",
        "c.yaml": SOUND,
        "d.yaml": f"schedule: at two\n{SOUND}",
        "e.yaml": f"schedule: 0 2 30 2 *\n{SOUND}",
        "notes.txt": "schedule: '@daily'",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    monkeypatch.setenv("NIGHTBENCH_SUITES", str(tmp_path))

    found = [(each.dag_id, each.cron, bool(each.error)) for each in scheduled()]

    assert found == [
        ("nightbench_a", "0 2 * * *", True),
        ("nightbench_b", "@daily", False),
        ("nightbench_d", None, True),
        ("nightbench_e", None, True),
    ]


def test_a_trigger_names_no_suite_by_path_and_no_key_of_its_own(suite_file):
    with pytest.raises(InputError, match="No suite"):
        chosen_suite(str(suite_file("dyck")))
    with pytest.raises(InputError, match="cannot set 'base_url'"):
        plan_options("starter", FORM | {"base_url": "http://127.0.0.1:1"}, [*FORM], None)


@pytest.mark.parametrize("name", ["-", "lm_eval:task.yaml", "scoring.py:score", "task.yaml"])
def test_a_trigger_can_bring_no_code(name):
    with pytest.raises(InputError, match="No suite"):
        chosen_suite(name)
    with pytest.raises(InputError, match="cannot set 'metrics'"):
        plan_options("starter", FORM | {"metrics": name}, [*FORM], None)


def test_a_trigger_names_models_only_inside_the_allowed_roots(suite_file, tmp_path, monkeypatch):
    (root := tmp_path / "root").mkdir()
    (root / "link").symlink_to(tmp_path)
    monkeypatch.setenv("NIGHTBENCH_MODEL_ROOTS", f"{root}, s3://bucket/models")
    monkeypatch.chdir(tmp_path)

    def allowed(model):
        try:
            options = plan_options(
                str(suite_file("dyck")), FORM | {"models": [model]}, [*FORM], None
            )
        except InputError:
            return False
        return options[0] == f"--model={model}"

    inside = ["tiny", "owner/model", f"{root}/a", "s3://bucket/models/a"]
    outside = [f"{root}/../x", f"{root}2", f"{root}/link/x", "root/link", "./x", "~/x", "../x"]
    outside += ["s3://bucket/models2", "s3://bucket/models/../x", "http://127.0.0.1:1/m", "--store"]
    assert list(filter(allowed, inside + outside)) == inside


def test_connections_become_variables_only_when_they_are_named(monkeypatch):
    known = {"c": SimpleNamespace(login="id", password="p", extra_dejson={"region_name": "eu"})}
    assert connections.aws_variables(known.get) == connections.webhook_variables(known.get) == {}

    monkeypatch.setenv(connections.AWS, "c")
    monkeypatch.setenv(connections.WEBHOOK, "c")

    assert list(connections.aws_variables(known.get).values()) == ["id", "p", "eu"]
    assert connections.webhook_variables(known.get) == {"NIGHTBENCH_WEBHOOK_URL": "p"}


def test_a_connection_with_a_role_is_refused(monkeypatch):
    found = SimpleNamespace(login="id", password="p", extra_dejson={"role_arn": "arn:role"})
    monkeypatch.setenv(connections.AWS, "c")

    with pytest.raises(InputError, match="`role_arn`, which nightbench cannot assume"):
        connections.aws_variables(lambda _: found)


def test_only_a_run_id_alone_leaves_the_plan_as_it_is():
    assert only_resumes(FORM | {"run_id": "night", "models": []})
    assert not only_resumes(FORM | {"run_id": "night", "limit": 5})
    assert not only_resumes(FORM)
