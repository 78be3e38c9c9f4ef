"""Puts demonstrations into a replay store, as if its first environment had played them."""

from typing import TYPE_CHECKING

from rlrun.algos.continuous import ActionUnits
from rlrun.contract.legal import allow_all, copy_legal
from rlrun.jit import Array, compiled, copy, fill, kernel
from rlrun.replay.store import Store

if TYPE_CHECKING:
    from rlrun.demos.transitions import Transitions


@compiled
class Prefill:
    store: Store
    obs: Array
    legal: Array
    action: Array
    reward: Array
    terminated: Array
    continues: Array
    final_obs: Array
    final_row: Array

    def __init__(self, store: Store, demos: "Transitions") -> None:
        for name, values in vars(demos).items():
            setattr(self, name, values)
        self.store, self.action = store, ActionUnits(store.ring.batch).from_task(demos.action)

    @kernel
    def run(self) -> None:
        """A row whose outcome was not recorded is left out. The batch has not begun yet."""
        batch = self.store.ring.batch
        batch.asks[0] = batch.completes[0] = True
        for row in range(len(self.obs)):
            batch.t[0] = row > 0 and self.continues[row - 1]
            if self.terminated[row] or self.continues[row] or self.final_row[row] >= 0:
                self._show(row)
                copy(batch.action[0], self.action[row])
                self.store.ring.note_actions()
                batch.reward[0], batch.terminated[0] = self.reward[row], self.terminated[row]
                batch.truncated[0] = self.final_row[row] >= 0
                if batch.truncated[0]:
                    copy(batch.final_obs[0], self.final_obs[self.final_row[row]])
                    allow_all(batch.final_legal[0])
                self._show(row + self.continues[row])
                self.store.note_outcomes()
        batch.asks[0] = batch.completes[0] = batch.terminated[0] = batch.truncated[0] = False
        batch.t[0], batch.reward[0] = 0, 0
        fill(batch.action[0], 0)

    def _show(self, row: int) -> None:
        copy(self.store.ring.batch.obs[0], self.obs[row])
        copy_legal(self.store.ring.batch.legal[0], self.legal[row])
