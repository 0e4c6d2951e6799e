"""A real Airflow, driven through its REST API."""

import httpx

from servers import wait_for

ENDED = ("success", "failed")


class Airflow(httpx.Client):
    def __init__(self, url, password):
        """`password` is a function, since Airflow may first have to write it."""
        super().__init__(base_url=url, timeout=120)
        wait_for(lambda: self.get("/api/v2/version").is_success, 180)
        login = self.post("/auth/token", json={"username": "admin", "password": password()})
        self.headers["Authorization"] = f"Bearer {login.json()['access_token']}"
        wait_for(self.has_parsed, 180)

    def has_parsed(self):
        assert self.call("importErrors")["import_errors"] == []
        return self.get("/api/v2/dags/nightbench").is_success

    def call(self, path, method="GET", **body):
        response = self.request(method, f"/api/v2/{path}", json=body or None)
        assert response.is_success, response.text
        return response.json()

    def start(self, dag="nightbench", **conf):
        return self.call(f"dags/{dag}/dagRuns", "POST", logical_date=None, conf=conf)["dag_run_id"]

    def trigger(self, dag="nightbench", **conf):
        return self.outcome(dag, self.start(dag, **conf))

    def clear(self, run_id, task, dag="nightbench"):
        """As the UI's Clear does by default. `task` is an id, or an id and a map index."""
        options = {"dry_run": False, "only_failed": False, "include_downstream": True}
        path = f"dags/{dag}/clearTaskInstances"
        self.call(path, "POST", dag_run_id=run_id, task_ids=[task], **options)

    def outcome(self, dag, run_id):
        """When the run has ended: its state, and each task's, with any part's name."""
        run = f"dags/{dag}/dagRuns/{run_id}"
        wait_for(lambda: self.call(run)["state"] in ENDED, 1200, step=2)
        tasks = self.call(f"{run}/taskInstances")["task_instances"]
        # It has work only for a series of checkpoints.
        tasks = [
            each for each in tasks if each["task_id"] != "next_checkpoint" or each["state"] in ENDED
        ]
        names = (f"{each['task_id']} {each['rendered_map_index'] or ''}".strip() for each in tasks)
        return self.call(run)["state"], dict(zip(names, (e["state"] for e in tasks), strict=True))
