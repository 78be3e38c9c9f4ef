"""Keeps a row for each finished game, from the seat of the policy whom the run is about."""

import numpy as np

from rlrun.games.seating import Seating
from rlrun.jit import Array, Saved, compiled, zeros
from rlrun.stages.episodes import EpisodeLog

FNV_PRIME = 0x100000001B3


@compiled
class GameLog(EpisodeLog):
    """Games with the same seat, first view, moves and last view have the same hash."""

    columns = *EpisodeLog.columns, "seat", "outcome", "opponent_step", "game_hash"

    seating: Seating
    open_hash: Saved[Array]
    seat: Array
    outcome: Array
    opponent_step: Array
    game_hash: Array
    void: Array

    def __init__(self, seating: Seating) -> None:
        super().__init__(seating.game)
        self.seating, self.open_hash = seating, zeros(seating.game.size, np.int64)
        self.seat, self.outcome, self.opponent_step, self.game_hash = (np.zeros_like(self.step) for _ in range(4))
        self.void = zeros(len(self.step), bool)

    def _stir(self, env: int, values: Array) -> None:
        data, state = values.view(np.uint8), self.open_hash[env]
        for i in range(len(data)):
            state = (state ^ data[i]) * FNV_PRIME
        self.open_hash[env] = state

    def _open(self, env: int) -> None:
        self.open_hash[env] = 1 + self.seating.seat[env]
        self._stir(env, self.batch.obs[env])

    def _reward(self, env: int) -> float:
        self._stir(env, self.batch.action[env])
        return self.seating.game.reward_of(env, self.seating.seat[env])

    def _close(self, env: int, row: int) -> None:
        self._stir(env, self.batch.final_obs[env])
        self.seat[row], self.outcome[row] = self.seating.seat[env], self.seating.outcome(env)
        self.opponent_step[row], self.game_hash[row] = self.seating.rival_step[env], self.open_hash[env]
        self.void[row] = self.seating.is_void(env)

    def drain(self) -> dict[str, Array]:
        counted = ~self.void[: self.count]
        return {name: values[counted] for name, values in super().drain().items()}
