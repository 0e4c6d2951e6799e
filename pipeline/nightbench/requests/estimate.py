"""The work that a run has left, before any of it is done."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import polars as pl

from nightbench.formats.text_table import print_table
from nightbench.inference.budget import Usage
from nightbench.inference.cluster.sharding import Cut, likely_tokens, tokens_allowed_for_reply
from nightbench.inference.models.model import Model
from nightbench.inference.responses import REQUEST, as_requests
from nightbench.items import ORIGINAL
from nightbench.requests.work import outstanding
from nightbench.results import history
from nightbench.results.published import Published
from nightbench.run.paths import cache_folder
from nightbench.run.plan import Entry
from nightbench.run.state import Run
from nightbench.tables import PREDICTIONS

RUNS_SEARCHED = 5  # For a model's last replies.


@dataclass(frozen=True)
class WorkLeft:
    model: str
    scenario: str
    requests: int
    cached: int
    tokens: int
    cost: float | None  # None without prices.
    reply_tokens: float | None = None  # The mean of its last replies, if there are any.


def work_left(run: Run) -> Iterator[WorkLeft]:
    earlier = history.runs(run.store).filter(history.SCORED, suite=run.plan.suite.name)
    latest_first = earlier.sort("official", maintain_order=True)["run_id"].reverse()
    nights = [Published(run.store, each) for each in latest_first[:RUNS_SEARCHED]]
    for model, entry in run.plan.pairs():
        requests = run.store.read_frame(run.requests_path(model, entry), REQUEST.names())
        cached, cuts = outstanding(run, model, requests, cache_folder(model, entry))
        reply_tokens = _last_reply_tokens(nights, model, entry)
        tokens, cost = _usage(cuts, model, reply_tokens)
        count = cached + sum(len(each.requests) for each in cuts)
        yield WorkLeft(model.name, entry.name, count, cached, tokens, cost, reply_tokens)


def print_work_left(run: Run) -> None:
    parts = list(work_left(run))
    costs = [each.cost for each in parts if each.cost is not None]
    total = WorkLeft(
        "total",
        "",
        requests=sum(each.requests for each in parts),
        cached=sum(each.cached for each in parts),
        tokens=sum(each.tokens for each in parts),
        cost=sum(costs) if costs else None,
    )
    print_table(
        {
            "model": each.model,
            "scenario": each.scenario,
            "requests": each.requests,
            "cached": each.cached,
            "tokens to compute": each.tokens,
            "estimated cost": "" if each.cost is None else f"{each.cost:.4f}",
            "last reply, tokens": "" if each.reply_tokens is None else round(each.reply_tokens),
        }
        for each in [*parts, total]
    )


def _last_reply_tokens(nights: Sequence[Published], model: Model, entry: Entry) -> float | None:
    if not entry.method.writes or entry.method.plays:
        return None
    names = [name for name in (model.name, model.spec.formerly) if name]
    for night in nights:
        replies = night.frame(PREDICTIONS, model=names, scenario=entry.name, perturbation=ORIGINAL)
        if (
            mean := replies.filter(pl.col("error").is_null())
            .select(pl.mean("output_tokens"))
            .item()
        ):
            return float(mean)
    return None


def _usage(
    cuts: Sequence[Cut], model: Model, reply_tokens: float | None
) -> tuple[int, float | None]:
    tokens = float(sum(each.tokens for each in cuts))
    read, written = 0, 0.0
    for request in (request for each in cuts for request in as_requests(each.requests)):
        prompt, reply = likely_tokens(request)
        read += prompt
        if reply_tokens is None:
            written += reply
            continue
        expected = min(reply_tokens, request.max_tokens)
        written += expected
        tokens += expected - (
            reply if model.served else tokens_allowed_for_reply(request.max_tokens)
        )
    prices = model.spec.prices
    return round(tokens), Usage.priced(read, round(written), prices).money if prices else None
