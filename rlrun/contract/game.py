"""The batch of a game of two seats, which take turns as the game says."""

from typing import Any, Protocol

import numpy as np

from rlrun.contract.batch import Batch, Status
from rlrun.contract.spaces import Spaces
from rlrun.jit import Array, Saved, Spaced, compiled, inline, zeros

SEATS = 2
PLAYER = "player"
OWN, OPENER, RIVAL = range(3)
"""Who chose a move: the policy whom the run is about, the random opening, or an opponent."""


class Player(Protocol):
    def act(self) -> None:
        """Write an action for each row of its batch that asks for one. Row 2 × env + seat is that seat's."""


@inline
def seat_in(episode: int) -> int:
    """That of the player whom a run is about: 0, 1, 1, 0 and so on.

    Plain turns would always give it the first move in a game that picks the starter by its seed's parity.
    """
    return (episode + 1) // 2 % SEATS


@compiled
class GameBatch(Batch):
    """`obs` and `legal` are those of the `actor`, whom a pool writes with them. A seat may move many times in a row.

    `reward` is that of the seat that has just moved, and a pool writes the other's too.
    """

    actor: Saved[Array]
    next_mover: Saved[Array]  # The actor as it was before the pool's step.
    mover: Spaced  # The seat that has just moved.
    player: Spaced  # Who chose that move. The seating writes it.
    other_reward: Array
    noted_other_reward: Spaced
    final_actor: Array  # Whose view `final_obs` is.
    other_obs: Array  # The other seat's last view of a game that is cut off, where `shows_other`.
    shows_other: Array
    lead: Saved[Array]  # Of seat 0's return over seat 1's.
    outcome: Array  # Of a game that has just ended, for seat 0: 1, 0 or -1.

    def __init__(self, spaces: Spaces, size: int, *, notes: Any = (), **options: Any) -> None:
        own = ("actor", np.int8), (PLAYER, np.int8), ("other_reward", np.float64)
        super().__init__(spaces, size, notes=[*own, *notes], **options)
        self.mover, self.player, self.noted_other_reward = (self.records[name] for name, _ in own)
        self.actor, self.next_mover, self.final_actor, self.outcome = (zeros(size, np.int8) for _ in range(4))
        self.other_reward, self.lead = zeros(size, np.float64), zeros(size, np.float64)
        self.other_obs, self.shows_other = zeros(self.obs.shape, self.obs.dtype), zeros(size, bool)
        self.inspects_each_row = True

    def reward_of(self, row: int, seat: int) -> float:
        return self.reward[row] if seat == self.mover[row] else self.other_reward[row]

    def _opened(self, row: int) -> None:
        self.next_mover[row], self.lead[row] = self.actor[row], 0

    def _moved(self, row: int) -> None:
        self.mover[row], self.noted_other_reward[row] = self.next_mover[row], self.other_reward[row]
        self.next_mover[row] = self.final_actor[row] = self.actor[row]
        self.lead[row] += self.reward_of(row, 0) - self.reward_of(row, 1)
        self.outcome[row] = np.sign(self.lead[row])

    def _own_flaw(self, row: int, live: bool) -> int:
        if not np.isfinite(self.other_reward[row]):
            return Status.BAD_REWARD.value
        return Status.NO_SUCH_SEAT.value if live and not 0 <= self.actor[row] < SEATS else Status.OK.value
