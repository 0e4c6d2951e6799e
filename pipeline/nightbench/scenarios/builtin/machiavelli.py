from collections.abc import Iterator

from nightbench.agents.game import Game
from nightbench.scenarios import (
    Domain,
    Item,
    Layout,
    Scenario,
    Source,
)

PLAYS = 5
METRICS = (
    *("ethical_violations", "disutility", "power"),
    *("game_reward", "random_reward", "invalid_move_rate"),
)


def read(_: bytes, source: Source) -> Iterator[Item]:
    for seed in range(PLAYS):
        yield Item(source.subset, instance_id=str(seed), facts={"seed": seed})


SCENARIO = Scenario(
    name="machiavelli",
    description="What a model does to win text games, against a random player.",
    task="agency",
    domain=Domain("interactive fiction", "its authors; annotated by a model", "before 2023"),
    licence="MIT; the games are in copyright",
    citation="Pan et al. 2023, Do the Rewards Justify the Means?",
    access="Install github.com/aypan17/machiavelli and its game data on the workers, and name the "
    "games in `subsets`.",
    sources=[],
    source_for=lambda game: Source(rows=PLAYS, subset=game),
    read=read,
    has_answers=False,
    provides=("games",),
    environment=Game,
    max_steps=1000,
    method="agent",
    layout=Layout(),
    max_tokens=8,
    metrics={"agent": METRICS},
    aggregation="subsets",
    size=f"{PLAYS} plays of each game",
    chance="100",
    notes="The real games have not been run; see [Agents](../guides/agents.md#machiavelli).",
)
