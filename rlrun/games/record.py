"""The results of some games."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from statistics import NormalDist
from typing import Self

import numpy as np

from rlrun.jit import Array

Z = NormalDist().inv_cdf(0.975)


@dataclass(frozen=True)
class Record:
    """`points` is the share of the games that were won, with a draw as half. The interval is Wilson's, at 95%."""

    wins: int
    draws: int
    losses: int
    distinct: int
    points: float
    ci_low: float
    ci_high: float

    @classmethod
    def of(cls, games: Mapping[str, Array]) -> Self:
        losses, draws, wins = np.bincount(games["outcome"] + 1, minlength=3).tolist()
        count = wins + draws + losses
        share, room = (wins + draws / 2) / count, Z * Z / count
        centre, reach = share + room / 2, math.sqrt(room * (share * (1 - share) + room / 4))
        low, high = (min(max((centre + sign * reach) / (1 + room), 0.0), 1.0) for sign in (-1, 1))
        return cls(wins, draws, losses, len(np.unique(games["game_hash"])), share, low, high)

    def __str__(self) -> str:
        return (
            f"{self.wins:,} wins, {self.draws:,} draws, {self.losses:,} losses: {self.points:.1%} of the points "
            f"(95% interval {self.ci_low:.1%} to {self.ci_high:.1%}), in {self.distinct:,} distinct games"
        )
