"""Workers that together act as one squad. When one is lost, so is only the episode that was at fault."""

import bisect
import contextlib
import mmap
import os
import tempfile
from collections.abc import Callable, Iterable
from typing import Any

from rlrun.envs.faults import Fault
from rlrun.envs.gym.rows import OUTCOMES, Rows
from rlrun.envs.gym.slot import Recipe
from rlrun.envs.gym.squad import Start, Trace
from rlrun.envs.gym.worker import Worker, WorkerLost
from rlrun.envs.infos import Sums

Orders = dict[int, Any]
"""For each row that a call concerns, what the squad needs to know."""


class Crew:
    def __init__(
        self, recipe: Recipe, rows: Rows, task_steps: int, count: int, open_trace: Callable[[int], Trace | None]
    ) -> None:
        """`open_trace` gives a row's episode as it was before the call that is under way."""
        self.recipe, self.own, self.task_steps, self.open_trace = recipe, rows, task_steps, open_trace
        # The memory has no name, so however the processes end, nothing is left behind.
        self.file = tempfile.TemporaryFile(dir="/dev/shm" if os.access("/dev/shm", os.W_OK) else None)  # noqa: SIM115
        self.file.write(bytes(Rows.offsets(rows.layout())[-1]))
        self.file.flush()
        self.shared = Rows.within(mmap.mmap(self.file.fileno(), 0), rows.layout())
        self.starts = [len(rows.obs) * index // count for index in range(count + 1)]
        self.workers = list(map(self._start, range(count)))

    def _numbers(self, index: int) -> range:
        return range(self.starts[index], self.starts[index + 1])

    def _start(self, index: int) -> Worker:
        return Worker(self.recipe, self.shared, self.file.fileno(), self._numbers(index), self.task_steps, index)

    def open(self, rows: Iterable[int]) -> list[Fault]:
        return self._call("open", dict.fromkeys(rows), ())

    def reset(self, starts: dict[int, Start]) -> list[Fault]:
        return self._call("reset", starts, ())

    def step(self, rows: Iterable[int]) -> list[Fault]:
        self.shared.action[:] = self.own.action
        return self._call("step", dict.fromkeys(rows), OUTCOMES)

    def replay(self, traces: dict[int, Trace], may_end: bool = False) -> list[Fault]:
        return self._call("replay", traces, (), may_end)

    def _call(self, method: str, orders: Orders, results: tuple[str, ...], *more: Any) -> list[Fault]:
        shares: dict[int, Orders] = {}
        for row, order in orders.items():
            shares.setdefault(bisect.bisect(self.starts, row) - 1, {})[row] = order
        for index, share in shares.items():
            self.workers[index].send((method, share, *more))
        faults = []
        for index, share in shares.items():
            try:
                faults += self.workers[index].receive()
            except WorkerLost as loss:
                faults += self._recover(index, loss, method, share, more)
        rows = slice(None) if len(orders) == len(self.own.obs) else list(orders)
        for name in "obs", "legal", "actor", "checksum", *results:
            getattr(self.own, name)[rows] = getattr(self.shared, name)[rows]
        return sorted(faults, key=lambda fault: fault.row)

    def _recover(self, index: int, loss: WorkerLost, method: str, share: Orders, more: tuple[Any, ...]) -> list[Fault]:
        """A new worker plays the other rows' episodes again, and then makes the call for them."""
        traces = {row: self.open_trace(row) for row in self._numbers(index) if method == "step" or row not in share}
        traces = {row: trace for row, trace in traces.items() if trace}
        faults: dict[int, Fault] = {}

        def call(method: str, orders: Orders, *more: Any) -> None:
            self.workers[index].send((method, {row: orders[row] for row in orders.keys() - faults}, *more))
            faults.update((fault.row, fault) for fault in self.workers[index].receive())

        while suspects := sorted((share.keys() | traces.keys()) - faults.keys()):
            row = loss.row if loss.row in suspects else suspects[0]
            faults[row] = Fault(row, loss.status, loss.what)
            self.workers[index] = self._start(index)
            try:
                call("replay", traces)
                call(method, share, *more)
                break
            except WorkerLost as again:
                loss = again
        return list(faults.values())

    def swap_sums(self, sums: dict[int, Sums]) -> dict[int, Sums]:
        old: dict[int, Sums] = {}
        for index, worker in enumerate(self.workers):
            worker.send(("swap_sums", {row: sums[row] for row in self._numbers(index) if row in sums}))
            with contextlib.suppress(WorkerLost):  # The next step deals with that.
                old |= worker.receive()
        return old

    def close(self) -> None:
        for worker in self.workers:
            worker.pipe.close()
        for worker in self.workers:
            worker.close()
        self.workers = []
        self.file.close()
