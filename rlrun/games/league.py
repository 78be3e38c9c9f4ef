"""Whom the learner meets, and its Elo rating from those games."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from rlrun.jit import Array, Random, Saved, compiled, zeros
from rlrun.settings import setting

FIRST_RATING, ELO_SCALE, ELO_STEP = 1200.0, 400.0, 2.0
ITSELF = -1
SELF_PLAY = (
    "opponent is self, and algo has a network to take snapshots of",
    lambda config: config.run.opponent == "self" and config.uses("net"),
)


@dataclass
class SelfPlaySettings:
    window: int = setting(10, "The latest snapshots that are kept as opponents.", least=1, most=500, only_if=SELF_PLAY)
    every: int | Literal["auto"] = setting(
        "auto", "Moves between snapshots. auto is a fiftieth of the run.", least=1, only_if=SELF_PLAY
    )
    latest: float = setting(
        0.5, "The share of games in which the learner takes both seats.", least=0, most=1, only_if=SELF_PLAY
    )


@compiled
class League:
    """A rival keeps the rating that the learner had when it joined."""

    latest: float
    rating: Saved[float]
    joined: Saved[int]
    ratings: Saved[Array]
    joined_at: Saved[Array]

    def __init__(self, places: int, latest: float) -> None:
        self.latest, self.rating, self.joined = latest, FIRST_RATING, 0
        self.ratings, self.joined_at = zeros(places, np.float64), zeros(places, np.int64)

    def admit(self, step: int) -> int:
        """Returns the newcomer's place, which was that of the oldest."""
        place = self.joined % len(self.ratings)
        self.ratings[place], self.joined_at[place], self.joined = self.rating, step, self.joined + 1
        return place

    def pick(self, random: Random) -> int:
        if random.random() < self.latest or self.joined == 0:
            return ITSELF
        return random.below(min(self.joined, len(self.ratings)))

    def rate(self, place: int, outcome: int) -> None:
        expected = 1 / (1 + 10 ** ((self.ratings[place] - self.rating) / ELO_SCALE))
        self.rating += ELO_STEP * ((1 + outcome) / 2 - expected)
