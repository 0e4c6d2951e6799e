"""The tables that set a run's models against each other."""

import polars as pl

from nightbench.ranking import relations
from nightbench.ranking.cost import COST
from nightbench.ranking.extremes import read_extremes
from nightbench.ranking.leaderboard import boards, standings
from nightbench.results.published import Published
from nightbench.tables import (
    CORRELATIONS,
    LEADERBOARD,
    RESAMPLES,
    SCENARIOS,
    SCORES,
    SENSITIVITY,
    Table,
)


def rank_run(run: Published) -> dict[Table, pl.DataFrame]:
    scores = run.frame(SCORES)
    scenarios = run.frame(SCENARIOS)
    extremes = read_extremes(run, scores)
    every = boards(scores, run.frame(RESAMPLES), scenarios, extremes)
    ranked = [board for board in every if board.category != COST]
    leaderboard = LEADERBOARD.frame(row for board in ranked for row in standings(board))
    return {
        LEADERBOARD: leaderboard,
        CORRELATIONS: CORRELATIONS.frame(relations.correlations(scores, leaderboard)),
        SENSITIVITY: relations.sensitivity(scores, scenarios, extremes),
    }
