"""A training run's checkpoints, by their steps."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from posixpath import basename

from nightbench.errors import ModelError
from nightbench.inference.models.newest import DATE, checkpoint_folders, flaw_of
from nightbench.messages import say
from nightbench.suite.models import ModelSpec

NAMED_STEP = [
    re.compile(rf"(?i)(?:{words})[-_=. ]?(\d{{1,15}})(k?)(?![a-z\d])")
    for words in ("steps?|iter(?:ation)?", "checkpoint|ckpt")
]
TRAINER_STATE = "trainer_state.json"


class Series:
    """Those that the model's `checkpoints` ask for; all of them if it has none."""

    def __init__(self, spec: ModelSpec) -> None:
        self.spec = spec
        self.store, self.files = checkpoint_folders(spec)
        self.folders: dict[int, list[str]] = defaultdict(list)
        for name in sorted(self.files):
            if (step := self.step_of(name)) is None:
                say(f"warning: passing over {spec.id}/{name}, since its name has no step")
            else:
                self.folders[step].append(name)
        self.steps = sorted(self.folders)
        if isinstance(spec.checkpoints, list):
            if absent := sorted(set(spec.checkpoints) - set(self.steps)):
                raise ModelError(
                    f"{spec.id} has no checkpoint of step {absent[0]}. Its last steps are: "
                    f"{', '.join(map(str, self.steps[-10:])) or 'none'}. Correct `checkpoints`."
                )
            self.steps = sorted(set(spec.checkpoints))

    def step_of(self, folder: str) -> int | None:
        for pattern in NAMED_STEP:
            if found := pattern.findall(folder):
                number, thousands = found[-1]
                return int(number) * (1000 if thousands else 1)
        if TRAINER_STATE in self.files.get(folder, ()):
            with suppress(ValueError, LookupError, TypeError):
                return int(json.loads(self.store.read(f"{folder}/{TRAINER_STATE}"))["global_step"])
        numbers = re.findall(r"\d{1,15}", DATE.sub("", basename(folder)))
        return int(numbers[0]) if len(numbers) == 1 else None

    def complete(self, steps: Iterable[int]) -> Iterator[tuple[int, str]]:
        """Those of the steps that are, each with its folder."""
        for step in steps:
            flaws = {
                name: flaw_of(self.store, name, self.files[name], self.spec)
                for name in self.folders[step]
            }
            whole = [name for name, flaw in flaws.items() if not flaw]
            # A trainer's `final` is a copy of its last numbered one.
            named = [name for name in whole if str(step) in name] or whole
            if len(named) > 1:
                raise ModelError(
                    f"{named[0]} and {named[1]} in {self.spec.id} are both of step {step}. "
                    "Give the folder of one training run."
                )
            if named:
                yield step, named[0]
            else:
                name, flaw = flaws.popitem()
                say(f"warning: passing over {self.spec.id}/{name}, since {flaw}")

    def last(self) -> tuple[int, str]:
        if found := next(self.complete(reversed(self.steps)), None):
            return found
        raise ModelError(
            f"{self.spec.id} has no complete checkpoint with a step. Give the folder that holds "
            "folders such as checkpoint-500."
        )
