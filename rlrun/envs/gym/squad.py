"""The environments of one process. A fault in one of them is returned, and disturbs no other."""

import threading
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from rlrun.contract import Status
from rlrun.contract.legal import as_masks
from rlrun.envs.faults import Fault, Hung
from rlrun.envs.gym.rows import IDLE, Rows
from rlrun.envs.gym.slot import GameSlot, PipedSlot, Recipe, Slot
from rlrun.envs.gym.watchdog import Watchdog
from rlrun.envs.infos import Sums
from rlrun.envs.pipeline import Pipeline
from rlrun.jit import Array

Start = tuple[int, dict[str, Any]]
"""An episode's seed, and the values of its varied parameters."""


@dataclass(frozen=True)
class Trace:
    """An episode so far: enough to play it again, and to tell whether it went the same way."""

    start: Start
    actions: bytes
    checksum: int


class Strayed(Exception):
    pass


class Squad:
    def __init__(self, recipe: Recipe, rows: Rows, numbers: range, task_steps: int, index: int = 0) -> None:
        self.rows, self.spaces, self.cursor = rows, recipe.spaces, rows.cursors[index].data
        pipeline = Pipeline(recipe.pipeline, recipe.raw) if recipe.pipeline.is_on else None
        plain = GameSlot if recipe.raw.seats > 1 else Slot
        self.slots = {
            row: PipedSlot(recipe, rows, row, task_steps, pipeline)
            if pipeline
            else plain(recipe, rows, row, task_steps)
            for row in numbers
        }
        self.own_actions, self.first = rows.action[numbers.start : numbers.stop], numbers.start
        self.first_choice = int(self.spaces.action.low) if self.spaces.action.kind == "discrete" else None
        watched = recipe.timeout and threading.current_thread() is threading.main_thread()
        self.watchdog = Watchdog(self.cursor, recipe.timeout or 0) if watched else None

    def _each(self, rows: Iterable[int], work: Callable[[Slot], None]) -> list[Fault]:
        faults, cursor, slots = [], self.cursor, self.slots
        cursor[1] += 1
        if self.watchdog:
            self.watchdog.caller = threading.get_ident()
        for row in rows:
            try:
                cursor[0] = row
                work(slots[row])
            except Strayed:
                faults.append(Fault(row, Status.DIED, "did not repeat its open episode"))
            except (Exception, SystemExit, Hung) as error:
                faults.append(Fault.of(row, error))
                self._discard(slots[row])
        cursor[0] = IDLE
        return faults

    def _discard(self, slot: Slot) -> None:
        try:
            self.cursor[1] += 1
            slot.close()
        except (SystemExit, Hung):
            return

    def _in_task_units(self, actions: Array) -> Any:
        if self.first_choice is None:
            return self.spaces.action.from_batch(actions)
        return (actions + self.first_choice if self.first_choice else actions).ravel().tolist()

    def open(self, rows: Iterable[int]) -> list[Fault]:
        return self._each(rows, Slot.open)

    def reset(self, starts: dict[int, Start]) -> list[Fault]:
        return self._each(starts, lambda slot: slot.reset(*starts[slot.row]))

    def step(self, rows: Iterable[int]) -> list[Fault]:
        actions, first = self._in_task_units(self.own_actions), self.first
        return self._each(rows, lambda slot: slot.step(actions[slot.row - first]))

    def replay(self, traces: dict[int, Trace], may_end: bool = False) -> list[Fault]:
        """An episode that goes another way than before is a fault."""
        return self._each(traces, lambda slot: self._replay(slot, traces[slot.row], may_end))

    def _replay(self, slot: Slot, trace: Trace, may_end: bool) -> None:
        rows, row, counts = self.rows, slot.row, self.spaces.action.counts
        actions = np.frombuffer(trace.actions, rows.action.dtype).reshape(-1, rows.action.shape[1])
        sums, slot.sums, ended = slot.sums, {}, False
        try:
            slot.reset(*trace.start)
            for action, in_task_units in zip(actions, self._in_task_units(actions), strict=True):
                mask = as_masks(rows.legal[row : row + 1])[0]
                if ended or (self.spaces.masked and not mask[np.cumsum(counts) - counts + action].all()):
                    raise Strayed
                self.cursor[1] += 1
                slot.step(in_task_units)
                ended = rows.terminated[row] or rows.truncated[row]
        finally:
            slot.sums = sums
        if rows.checksum[row] != trace.checksum or (ended and not may_end):
            raise Strayed

    def swap_sums(self, sums: dict[int, Sums]) -> dict[int, Sums]:
        """Give the slots these sums of `info`, or empty ones, and return those that they had."""
        old = {row: slot.sums for row, slot in self.slots.items()}
        for row, slot in self.slots.items():
            slot.sums = sums.get(row, {})
        return old

    def picture(self) -> Any:
        return self.slots[0].env.render()

    def close(self) -> None:
        for row, slot in self.slots.items():
            self.cursor[0] = row
            self._discard(slot)
        self.cursor[0] = IDLE
        if self.watchdog:
            self.watchdog.close()
            self.watchdog = None
