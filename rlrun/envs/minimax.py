"""The `minimax` opponent of a compiled game: alpha-beta search, with ties broken at random."""

import functools
import math

import numpy as np

from rlrun.contract import Batch
from rlrun.contract.game import SEATS
from rlrun.contract.legal import NONE, action_at, places
from rlrun.envs.compiled_pool import Dials, write_legal
from rlrun.envs.game import Game, GamePool
from rlrun.envs.pool import Opponent
from rlrun.errors import RunFailed
from rlrun.jit import Array, Random, compiled, copy, kernel, zeros

TIE = 1e-9
DEEPEST = 9
"""Of `minimax-N`. A search cannot be interrupted, and each move more takes several times as long."""


def opponents(game: Game) -> dict[str, Opponent]:
    depths = {"minimax": game.search_depth} | {f"minimax-{depth}": depth for depth in range(1, DEEPEST + 1)}
    return {name: functools.partial(Minimax, depth) for name, depth in depths.items() if game.search_depth}


@compiled
class Minimax:
    """The arrays are a stack, with an entry for each ply. A value is half the searcher's lead in rewards."""

    game: Game
    dials: Dials
    positions: Array
    batch: Batch
    actions: int
    random: Random
    states: Array
    legal: Array
    place: Array
    sign: Array  # 1 where the searcher moves, and else -1.
    gained: Array
    alpha: Array
    beta: Array

    def __init__(self, depth: int, pool: GamePool, batch: Batch) -> None:
        self.game, self.positions, self.batch, self.actions = pool.task, pool.states, batch, batch.spaces.choices
        self.dials = pool.dials
        self.random, self.states = Random(0), zeros((depth + 1, pool.task.state_size), np.float64)
        self.legal, self.place = zeros((depth, batch.legal.shape[1]), batch.legal.dtype), zeros(depth, np.int64)
        self.sign, self.gained, self.alpha, self.beta = (zeros(depth + 1, np.float64) for _ in range(4))

    @kernel
    def act(self) -> None:
        for row in range(self.batch.size):
            if self.batch.asks[row]:
                self.random.restart(self.batch.episode_seed[row], 1 + self.batch.t[row])
                self.dials.turn(row // SEATS)
                copy(self.states[0], self.positions[row // SEATS])
                self.batch.action[row, 0] = self._choose(row % SEATS)

    def _choose(self, seat: int) -> int:
        self.sign[0], best, chosen, ties = 1, -math.inf, 0, 0
        self._open(0)
        action = self._next_action(0)
        while action != NONE:
            value = self._search(seat, action, best - 2 * TIE)
            if value >= best - TIE:
                best, ties = max(best, value), 1 if value > best + TIE else ties + 1
                chosen = action if self.random.below(ties) == 0 else chosen
            action = self._next_action(0)
        return chosen

    def _search(self, seat: int, action: int, floor: float) -> float:
        """The value of a first move, or `floor` if that is more."""
        game, ply = self.game, 0
        self.alpha[0], self.beta[0] = floor, math.inf
        while True:
            state = self.states[ply + 1]
            copy(state, self.states[ply])
            reward, over = game.step(state, action, self.random)
            value = self.gained[ply] + self.sign[ply] * (reward - game.other_reward(state, reward)) / 2
            sign = 1.0 if game.actor(state) == seat else -1.0
            deepest = ply + 1 == len(self.legal)
            if deepest and not over:
                value += sign * game.appraise(state)
            if not np.isfinite(value):  # No move would compare as the best.
                raise RunFailed("the game's appraise() or step() gave minimax a value that is NaN or infinite")
            if not (over or deepest):
                ply += 1
                self.sign[ply], self.gained[ply], value = sign, value, -sign * math.inf
                self.alpha[ply], self.beta[ply] = self.alpha[ply - 1], self.beta[ply - 1]
                self._open(ply)
            action = NONE
            while action == NONE:
                if ply == 0:
                    return value
                bound = self.alpha if self.sign[ply] > 0 else self.beta
                bound[ply] = value if self.sign[ply] * value > self.sign[ply] * bound[ply] else bound[ply]
                action = self._next_action(ply) if self.alpha[ply] < self.beta[ply] else NONE
                if action == NONE:
                    value, ply = bound[ply], ply - 1

    def _open(self, ply: int) -> None:
        write_legal(self.game, self.states[ply], self.legal[ply])
        self.place[ply] = 0

    def _next_action(self, ply: int) -> int:
        legal, action = self.legal[ply], NONE
        while action == NONE and self.place[ply] < min(places(legal, self.actions), self.actions):
            action = action_at(legal, self.place[ply])
            self.place[ply] += 1
        return action
