"""`launcher=local`."""

import contextlib
import multiprocessing
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass
from typing import Literal

from rlrun import machine
from rlrun.launchers.orders import POLL_SECONDS, Ending, Order
from rlrun.launchers.warm import WarmProcess, ending_of
from rlrun.launchers.workers import Launcher, Workers, Workload
from rlrun.settings import setting


@dataclass
class Settings(Launcher):
    """Warm worker processes on this machine."""

    jobs: int | Literal["auto"] = setting(
        "auto", "Jobs at once. auto is one for each core, as far as memory allows.", least=1, most=4096
    )

    @contextlib.contextmanager
    def open(self, workload: Workload) -> Iterator[Workers]:
        wanted = min(machine.cores(), workload.fit_in_memory) if self.jobs == "auto" else self.jobs
        others, workers = set(multiprocessing.active_children()), Processes(max(1, min(wanted, workload.jobs)))
        try:
            yield workers
        finally:
            if workers.busy:
                for process in set(multiprocessing.active_children()) - others:
                    process.kill()
            for idle in workers.idle:
                idle.close()


class Processes(Workers):
    def __init__(self, count: int) -> None:
        self.slots = self.room = count
        self.idle = [WarmProcess(count) for _ in range(count)]
        self.busy: dict[Order, WarmProcess] = {}

    def submit(self, orders: list[Order]) -> list[Future[Ending]]:
        self.busy |= {order: self.idle.pop() for order in orders}
        return [self.busy[order].submit(order) for order in orders]

    def ending(self, order: Order, handle: Future[Ending]) -> Ending:
        self.idle.append(self.busy.pop(order))
        return ending_of(order, handle)

    def pause(self, handles: list[Future[Ending]]) -> None:
        wait(handles, POLL_SECONDS, FIRST_COMPLETED)
