"""What a run costs beside its model: nine requests to a server that answers at once."""

import json
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

from measuring import markdown

sys.path.append(str(Path(__file__).parent.parent / "tests" / "support"))

from mock_server import serving, written


def cpu_seconds(command):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(command, check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def run_seconds(folder, url, store, model):
    suite = {
        "categories": "accuracy",
        "models": [{"id": model, "backend": "openai", "base_url": url}],
        "scenarios": [{"path": "set.csv", "prompt": "{q}", "answer": "a"}],
    }
    (folder / "suite.yaml").write_text(json.dumps(suite))
    command = [sys.executable, "-m", "nightbench", "run", folder / "suite.yaml"]
    return cpu_seconds([*command, "--store", folder / store])


def main():
    with (
        tempfile.TemporaryDirectory() as temporary,
        serving(lambda call: written(call, "Answer: 4")) as (url, _),
    ):
        folder = Path(temporary)
        (folder / "set.csv").write_text("q,a\n" + "".join(f"{n} + 2?,{n + 2}\n" for n in range(9)))
        run_seconds(folder, url, "warm", "m")  # Python compiles what it has not yet imported.
        runs = {"A new file": "m", "The same file, another model": "other", "Unchanged": "other"}
        rows = [
            {"Run": name, "CPU seconds": f"{run_seconds(folder, url, 'store', model):.1f}"}
            for name, model in runs.items()
        ]
    print(markdown(rows))


if __name__ == "__main__":
    main()
