"""A game as one policy sees it."""

import numpy as np

from rlrun.contract import Batch
from rlrun.contract.game import SEATS, GameBatch
from rlrun.contract.legal import allow_all, copy_legal
from rlrun.jit import Array, Saved, compiled, copy, fill, zeros

SEED_BITS = 53


def seats_batch(game: Batch) -> Batch:
    batch = Batch(game.spaces, SEATS * game.size, max_steps=game.task_steps, reward_limit=game.reward_limit)
    batch.envs = game.size
    return batch


@compiled
class Side:
    """Row 2 × env + seat of `batch` is an ordinary task, whose steps are that seat's decisions.

    A transition runs from one to the seat's next, or to the game's end, and has all the seat's rewards in between.
    The row never holds the other seat's view.
    """

    game: GameBatch
    batch: Batch
    salt: int  # Policies that draw from an episode's seed get unrelated streams.
    moves: Saved[Array]
    waits: Saved[Array]  # For the transition to complete.
    owed: Saved[Array]

    def __init__(self, game: GameBatch, number: int) -> None:
        self.game, self.batch, self.salt = game, seats_batch(game), number << SEED_BITS
        rows = self.batch.size
        self.moves, self.waits, self.owed = zeros(rows, np.int64), zeros(rows, bool), zeros(rows, np.float64)

    def begin(self, env: int) -> None:
        for row in range(SEATS * env, SEATS * (env + 1)):
            self.moves[row], self.waits[row], self.batch.episode[row] = 0, False, self.game.episode[env]
            self.batch.episode_seed[row] = self.salt + SEATS * self.game.episode_seed[env] + row % SEATS

    def clear(self) -> None:
        if self.batch.asking:
            fill(self.batch.asks, False)
        self.batch.asking, self.batch.steps = 0, self.game.steps

    def ask(self, env: int) -> None:
        batch, row = self.batch, SEATS * env + self.game.actor[env]
        batch.asks[row], batch.t[row], self.waits[row], self.owed[row] = True, self.moves[row], True, 0
        batch.asking += 1
        self.moves[row] += 1
        copy(batch.obs[row], self.game.obs[env])
        copy_legal(batch.legal[row], self.game.legal[env])

    def has_moved(self, env: int) -> bool:
        return self.moves[SEATS * env] + self.moves[SEATS * env + 1] > 0

    def answer(self, env: int) -> None:
        copy(self.game.action[env], self.batch.action[SEATS * env + self.game.actor[env]])

    def settle(self) -> None:
        """After a step, for a policy that learns."""
        game, batch = self.game, self.batch
        batch.steps = game.steps
        for row in range(batch.size):
            env, seat = row // SEATS, row % SEATS
            batch.completes[row] = False
            if self.waits[row] and game.completes[env]:
                self.owed[row] += game.reward_of(env, seat)
                # If time runs out at the other seat's turn and the pool has no view for this one, its move is left out.
                if game.terminated[env] or game.final_actor[env] == seat or game.shows_other[env]:
                    self._complete(row, env)

    def _complete(self, row: int, env: int) -> None:
        game, batch = self.game, self.batch
        batch.completes[row], self.waits[row], batch.reward[row] = True, False, self.owed[row]
        batch.terminated[row], batch.truncated[row] = game.terminated[env], game.truncated[env]
        if not game.ends(env):
            copy(batch.obs[row], game.obs[env])
            copy_legal(batch.legal[row], game.legal[env])
        elif game.terminated[env]:
            allow_all(batch.final_legal[row])  # As in any batch, so that a mean over them is a number.
        else:
            # A seat that is not to move has no legal actions, so those of its last turn stand in.
            to_move = game.final_actor[env] == row % SEATS
            copy(batch.final_obs[row], game.final_obs[env] if to_move else game.other_obs[env])
            copy_legal(batch.final_legal[row], game.final_legal[env] if to_move else batch.legal[row])
