"""All that stands between a game and one policy: the seating, the rivals, and the snapshots that self-play takes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from rlrun.algos.agent import Agent, LearnerSettings, Supplies, Weights
from rlrun.algos.random import RandomAgent
from rlrun.contract import Batch, Encoder
from rlrun.contract.batch import UNLIMITED
from rlrun.contract.game import OPENER, RIVAL, GameBatch, Player
from rlrun.games.league import League
from rlrun.games.seating import Match, Seating, match
from rlrun.jit import load_state, saved_state
from rlrun.nets.parameters import Parameters


class Table:
    """With one fixed rival, or with none, so that the policy takes both seats."""

    def __init__(self, game: GameBatch, opening: tuple[int, int], rival: Callable[[Batch], Player] | None) -> None:
        self._seat(game, opening, League(int(rival is not None), 0.0), [rival] if rival else [])
        if rival:
            self.seating.league.admit(0)

    def _seat(
        self, game: GameBatch, opening: tuple[int, int], league: League, rivals: Sequence[Callable[[Batch], Player]]
    ) -> None:
        self.seating = Seating(game, league, opening)
        sides, self.batch = self.seating.sides, self.seating.own.batch
        seated = (make(side.batch) for make, side in zip(rivals, sides[RIVAL:], strict=True))
        self.others: tuple[Player, ...] = RandomAgent(sides[OPENER].batch), *seated

    def match(self, own: Agent) -> Match:
        return match(self.seating, own, self.others)

    def snapshot_due(self) -> int:
        return UNLIMITED

    def take_snapshot(self, weights: Weights) -> None:
        pass


@dataclass
class Snapshot:
    encoder: Encoder
    parameters: Parameters


class SelfPlay(Table):
    """The rivals are the learner as it was, statistics included. They explore as it does, so that ratings are fair."""

    def __init__(
        self,
        game: GameBatch,
        opening: tuple[int, int],
        league: League,
        every: int,
        algo: LearnerSettings,
        encoder: Encoder,
        supplies_for: Callable[[Batch, int], Supplies],
    ) -> None:
        self.every, self.encoder = every, encoder
        self.snapshots: list[Snapshot] = []

        def rival(batch: Batch) -> Agent:
            supplies = supplies_for(batch, len(self.snapshots))
            parameters = Parameters(algo.blocks(supplies, algo.shapes(supplies)))
            self.snapshots.append(Snapshot(supplies.encoder, parameters))
            return algo.exploring(supplies, parameters)

        self._seat(game, opening, league, [rival] * len(league.ratings))

    def snapshot_due(self) -> int:
        league = self.seating.league
        return (int(league.joined_at.max()) // self.every + 1) * self.every if league.joined else 0

    def take_snapshot(self, weights: Weights) -> None:
        snapshot = self.snapshots[self.seating.league.admit(self.seating.game.steps)]
        snapshot.parameters.load(weights)
        load_state({"encoder": snapshot.encoder}, saved_state({"encoder": self.encoder}))
