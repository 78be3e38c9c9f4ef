"""A ring whose rows also lead backward, so that it can keep each frame once and give out sequences."""

import numpy as np

from rlrun.contract import Batch
from rlrun.contract.frames import Stacker
from rlrun.contract.memory import Memory
from rlrun.jit import Array, Saved, compiled, zeros
from rlrun.replay.ring import GONE, Ring


@compiled
class LinkedRing(Ring):
    """Rows and edges hold only the newest frame of an observation. `seen_at` stacks it on those of earlier rows."""

    stacker: Stacker
    stacked: Array
    # Rows by their number among all that were added, which tells whether one has been overwritten.
    earlier: Saved[Array]  # The same environment's row before, in this episode or the last.
    latest: Saved[Array]  # Of each environment.
    opens: Saved[Array]  # The row is its episode's first.
    edge_owner: Saved[Array]

    def __init__(self, batch: Batch, capacity: int, memory: Memory) -> None:
        super().__init__(batch, capacity, memory)
        self.stacker, self.stacked = Stacker(batch.spaces), zeros(batch.obs.shape[1], batch.obs.dtype)
        self.earlier, self.edge_owner = zeros(capacity, np.int64), zeros(capacity, np.int64)
        self.latest, self.opens = np.full(batch.size, GONE), zeros(capacity, bool)

    @classmethod
    def kept_width(cls, batch: Batch) -> int:
        return batch.spaces.frame.size

    @classmethod
    def bytes_needed(cls, batch: Batch, capacity: int, memory_width: int) -> int:
        return super().bytes_needed(batch, capacity, memory_width) + 9 * capacity

    @property
    def rows_in_use(self) -> dict[str, int]:
        return super().rows_in_use | {"earlier": self.size(), "opens": self.size(), "edge_owner": self.edges_made}

    def _keep_row(self, row: int, env: int) -> None:
        self.stacker.take_newest(self.obs[row], self.open_obs[env])
        self.earlier[row], self.opens[row], self.latest[env] = self.latest[env], self.cursor[env] < 0, self.added

    def _keep_edge(self, edge: int, row: int, obs: Array) -> None:
        self.stacker.take_newest(self.edge_obs[edge], obs)
        self.edge_owner[edge] = row

    def before(self, row: int) -> int:
        number = self.earlier[row]
        return number % self.capacity if number >= max(0, self.added - self.capacity) else GONE

    def is_whole(self, row: int) -> bool:
        for _ in range(1, self.stacker.frames):
            if not self.opens[row]:
                row = self.before(row)
                if row == GONE:
                    return False
        return True

    def seen_at(self, link: int) -> tuple[Array, Array]:
        """The observation lasts until the next call."""
        place = self.stacker.frames - 1
        row, legal = link, self.legal[max(link, 0)]
        if link < 0:
            self.stacker.put(self.stacked, place, self.edge_obs[-2 - link])
            row, legal, place = self.edge_owner[-2 - link], self.edge_legal[-2 - link], place - 1
        for older in range(place, -1, -1):
            self.stacker.put(self.stacked, older, self.obs[row])
            if not self.opens[row] and self.before(row) != GONE:
                row = self.before(row)
        return self.stacked, legal
