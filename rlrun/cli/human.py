"""`rlrun eval --opponent human`."""

import contextlib
from dataclasses import replace

import numpy as np

from rlrun.contract import Batch
from rlrun.contract.game import OPENER, OWN, GameBatch, seat_in
from rlrun.envs.pool import Pool
from rlrun.errors import BadInput
from rlrun.inspection.watching import watch
from rlrun.jit import Array
from rlrun.training.evaluation import Trial
from rlrun.training.opponents import Rival

ENDINGS = "You win.", "A draw.", "You lose."
VOID = "The opening left one of you no move, so that game does not count."
MOVERS = {OWN: "The policy", OPENER: "The random opening"}


class Human:
    def __init__(self, pool: Pool, batch: Batch) -> None:
        self.pool, self.batch = pool, batch

    def act(self) -> None:
        [row] = np.flatnonzero(self.batch.asks).tolist()
        first = int(self.batch.spaces.action.low)
        moves = {str(first + action): action for action in np.flatnonzero(self.batch.mask(row)).tolist()}
        print(f"\n{self.pool.text()}")
        while (typed := _asked(f"Your move ({' '.join(moves)}, or q to stop): ")) not in moves:
            if typed == "q":
                raise EOFError
            print(f"{typed!r} is not a legal move.")
        self.batch.action[row, 0] = moves[typed]


def _asked(prompt: str) -> str:
    print(prompt, end="", flush=True)
    return input().strip().lower()


def play(trial: Trial, games: int) -> dict[str, Array] | None:
    """The games that were finished, from the policy's side."""
    finished = []
    with contextlib.suppress(EOFError):
        for pool, log in watch(replace(trial, judge=Rival(Human)), games):
            batch = pool.batch
            if not (isinstance(batch, GameBatch) and batch.spaces.action.kind == "discrete" and pool.text()):
                raise BadInput("--opponent human needs a built-in game, or a compiled one with show().")
            if batch.t[0] == 0:
                turn = "second" if batch.actor[0] == seat_in(int(batch.episode[0])) else "first"
                print(f"\nGame {batch.episode[0] + 1} of {games}. You have the {turn} seat.")
            elif mover := MOVERS.get(batch.player[0]):
                print(f"{mover} plays {batch.spaces.action.from_batch(batch.action)[0]}.")
            if log.count:
                outcomes = (game := log.drain())["outcome"]
                finished += [game] * len(outcomes)
                print(f"\n{pool.text()}\n{ENDINGS[1 + outcomes[0]] if len(outcomes) else VOID}")
    return {name: np.concatenate([game[name] for game in finished]) for name in finished[0]} if finished else None
