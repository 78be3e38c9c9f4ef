"""The newest transitions of all environments, in one ring, with each observation stored once."""

import numpy as np

from rlrun.contract import Batch
from rlrun.contract.legal import copy_legal, pack, stored_width
from rlrun.contract.memory import Memory
from rlrun.jit import Array, Saved, Spaced, compiled, copy, fill, kernel, zeros

TERMINATED = GONE = -1


def _record_type(batch: Batch, obs_width: int, memory_width: int) -> np.dtype[np.void]:
    columns = [
        ("action", batch.action.dtype, batch.action.shape[1:]),
        ("obs", batch.obs.dtype, (obs_width,)),
        ("legal", batch.legal.dtype, (stored_width(batch.legal),)),
        ("memory", np.float32, (memory_width,)),
    ]
    return np.dtype([("link", np.int64), ("reward", np.float32), *columns], align=True)


@compiled
class Ring:
    """A row holds an observation, the action taken there and its reward. `link` says where the action led:

    - to the row of the episode's next transition, which is newer and so outlives it;
    - to `TERMINATED`;
    - or to an *edge*, as `-2 - edge`. That is an observation from which no row starts: an environment's newest, or
      the last one before a time limit. Freed edges are used again first, so only as many are touched as are needed.
    """

    batch: Batch
    recall: Memory
    capacity: int
    added: Saved[int]
    # Columns of one array of records, so that drawing a row costs one cache miss instead of five.
    obs: Saved[Spaced]
    legal: Saved[Spaced]
    memory: Saved[Spaced]
    action: Saved[Spaced]
    reward: Saved[Spaced]
    link: Saved[Spaced]

    edge_obs: Saved[Array]
    edge_legal: Saved[Array]
    edge_memory: Saved[Array]
    edges_made: Saved[int]
    free_edges: Saved[Array]
    edges_free: Saved[int]

    # For each environment: the count at which its open episode last added a row, and what it is acting on.
    cursor: Saved[Array]
    open_obs: Saved[Array]
    open_legal: Saved[Array]
    open_action: Saved[Array]

    def __init__(self, batch: Batch, capacity: int, memory: Memory | None = None) -> None:
        self.batch, self.capacity, self.recall = batch, capacity, memory or Memory(batch)
        records = zeros(capacity, _record_type(batch, self.kept_width(batch), self.recall.width))
        self.link, self.reward, self.action, self.obs, self.legal, self.memory = (
            records[name] for name in records.dtype.names or ()
        )
        self.edge_obs, self.edge_legal, self.edge_memory = (
            zeros(column.shape, column.dtype) for column in (self.obs, self.legal, self.memory)
        )
        self.free_edges = zeros(capacity, np.int64)
        self.open_obs, self.open_legal, self.open_action = map(np.zeros_like, (batch.obs, batch.legal, batch.action))
        self.cursor = np.full(batch.size, -1)
        self.added = self.edges_made = self.edges_free = 0

    @classmethod
    def kept_width(cls, batch: Batch) -> int:
        return batch.obs.shape[1]

    @classmethod
    def bytes_needed(cls, batch: Batch, capacity: int, memory_width: int) -> int:
        edges = min(capacity, capacity // batch.max_steps + batch.size)
        return (capacity + batch.size + edges) * _record_type(batch, cls.kept_width(batch), memory_width).itemsize

    @property
    def rows_in_use(self) -> dict[str, int]:
        rows = dict.fromkeys(("obs", "legal", "memory", "action", "reward", "link"), self.size())
        edges = dict.fromkeys(("edge_obs", "edge_legal", "edge_memory"), self.edges_made)
        return rows | edges | {"free_edges": self.edges_free}

    def size(self) -> int:
        return self.added if self.added < self.capacity else self.capacity

    def clear(self) -> None:
        self.added = self.edges_made = self.edges_free = 0
        fill(self.cursor, -1)

    @kernel
    def note_actions(self) -> None:
        for env in range(self.batch.size):
            if self.batch.asks[env]:
                self._open(env)

    def _open(self, env: int) -> None:
        """Note what an environment sees and does, before the pool overwrites it."""
        batch = self.batch
        copy(self.open_obs[env], batch.obs[env])
        copy_legal(self.open_legal[env], batch.legal[env])
        copy(self.open_action[env], batch.action[env])
        if batch.t[env] == 0:
            self.cursor[env] = -1

    def close(self, env: int) -> int:
        """Add the transition that the environment has completed. Returns its row."""
        batch, row = self.batch, self.added % self.capacity
        if self.added >= self.capacity:
            self._free_edge(row)
        if self.cursor[env] >= 0 and self.cursor[env] > self.added - self.capacity:
            previous = self.cursor[env] % self.capacity
            if self.link[previous] != TERMINATED:
                self._free_edge(previous)
                self.link[previous] = row
        self._keep_row(row, env)
        copy(self.memory[row], self.recall.before[env])
        pack(self.legal[row], self.open_legal[env])
        copy(self.action[row], self.open_action[env])
        self.reward[row], self.link[row] = batch.taught_reward(env), TERMINATED
        if not (batch.terminated[env] | batch.life_lost[env]):
            edge = self._take_edge()
            self._keep_edge(edge, row, batch.final_obs[env] if batch.truncated[env] else batch.obs[env])
            copy(self.edge_memory[edge], self.recall.after[env])
            pack(self.edge_legal[edge], batch.final_legal[env] if batch.truncated[env] else batch.legal[env])
            self.link[row] = -2 - edge
        self.cursor[env] = self.added
        self.added += 1
        return row

    def _keep_row(self, row: int, env: int) -> None:
        copy(self.obs[row], self.open_obs[env])

    def _keep_edge(self, edge: int, row: int, obs: Array) -> None:
        copy(self.edge_obs[edge], obs)

    def before(self, row: int) -> int:
        """The same environment's row before, if the ring knows it."""
        return GONE

    def is_whole(self, row: int) -> bool:
        """Whether all of the row's observation is still there."""
        return True

    def copy_memory(self, target: Array, link: int) -> None:
        copy(target, self.memory[link] if link >= 0 else self.edge_memory[-2 - link])

    def seen_at(self, link: int) -> tuple[Array, Array]:
        """The observation and the packed legal actions that a link other than `TERMINATED` leads to."""
        if link >= 0:
            return self.obs[link], self.legal[link]
        return self.edge_obs[-2 - link], self.edge_legal[-2 - link]

    def _take_edge(self) -> int:
        if self.edges_free:
            self.edges_free -= 1
            return self.free_edges[self.edges_free]
        self.edges_made += 1
        return self.edges_made - 1

    def _free_edge(self, row: int) -> None:
        if self.link[row] < TERMINATED:
            self.free_edges[self.edges_free] = -2 - self.link[row]
            self.edges_free += 1
