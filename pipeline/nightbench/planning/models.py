"""How each model is asked."""

from nightbench.inference.backends.server import gives_logprobs
from nightbench.inference.cluster.connection import Cluster
from nightbench.inference.models.model import Model
from nightbench.messages import say
from nightbench.run.asking import asking_of
from nightbench.run.plan import Entry, Plan
from nightbench.run.settings import (
    scenario_of,
)
from nightbench.suite.suite import Suite


def decide_asking(model: Model, entries: list[Entry], suite: Suite, cluster: Cluster) -> None:
    if model.served and not all(entry.method.writes for entry in entries):
        # If the server cannot tell now, it is asked for them, and a lack shows in the scores.
        model.gives_logprobs = cluster.call(gives_logprobs, model.spec) is not False
    for entry in entries:
        asking = asking_of(entry.spec, scenario_of(entry.spec), suite, model)
        if (asking.prompting, asking.scoring) != (entry.prompting, entry.scoring):
            entry.askings[model.name] = asking
        _check_room(model, entry.for_model(model))


def _check_room(model: Model, entry: Entry) -> None:
    prompting = entry.prompting
    if prompting.least_tokens or not (prompting.max_tokens and model.window):
        return
    new = prompting.max_tokens + model.spec.reasoning_tokens
    if share := prompting.token_cap // prompting.samples:
        new = min(new, share)
    if new >= model.window:
        raise entry.spec.error(
            f"{new} new tokens leave no room for a prompt in the {model.window}-token window "
            f"of {model.name}. Lower `max_tokens`."
        )


def say_how_asked(frozen: Plan) -> None:
    for model in frozen.models:
        entries = zip(frozen.entries, frozen.entries_of(model), strict=True)
        written = [own.name for usual, own in entries if own.method is not usual.method]
        why = "reasons first" if model.gives_logprobs else "gives no log-probabilities"
        if written:
            say(f"{model.name} {why}, so it writes its answers on {', '.join(written)}")
        for entry in frozen.entries_of(model):
            if lost := ", ".join(entry.scoring.unavailable):
                say(f"warning: {model.name} {why}, so {lost} will be null on {entry.name}")
        texts = [entry.name for entry in frozen.entries_of(model) if not entry.method.writes]
        if texts and not model.gives_logprobs:
            say(f"warning: {model.name} {why}, so running text will be null: {', '.join(texts)}")
