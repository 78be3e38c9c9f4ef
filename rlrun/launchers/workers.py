"""What every launcher provides, and the loop that keeps its workers busy."""

import contextlib
import shutil
import time
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rlrun.errors import BadInput, Interrupted
from rlrun.launchers.orders import POLL_SECONDS, Ending, Order
from rlrun.runs import directory, files
from rlrun.training.signals import StopRequest

STOP_FILE = ".stop"


@dataclass(frozen=True)
class Workload:
    root: Path  # The directory that all the jobs write under.
    inputs: list[Path]  # What they read.
    jobs: int
    fit_in_memory: int  # How many of them do, on this machine.
    scored_by_error: frozenset[bool] = frozenset()  # Whether their scores are value errors.

    @property
    def stop_file(self) -> Path:
        return self.root.absolute() / STOP_FILE


class Workers(ABC):
    """A *handle* stands for an order that has been handed over. It has `done()`."""

    slots: int
    """Jobs that can run at once."""
    room: int
    """Orders that can be handed over at once."""

    @abstractmethod
    def submit(self, orders: list[Order]) -> list[Any]: ...

    @abstractmethod
    def ending(self, order: Order, handle: Any) -> Ending: ...

    def pause(self, handles: list[Any]) -> None:
        time.sleep(POLL_SECONDS)

    def withdraw(self, handle: Any) -> bool:
        """Take back an order that may wait a long time to start. Returns whether it is gone."""
        return False


@dataclass
class Launcher(ABC):
    @abstractmethod
    def open(self, workload: Workload) -> contextlib.AbstractContextManager[Workers]:
        """It refuses a cluster that cannot run the jobs. Leaving by an exception abandons those that are running."""

    @contextlib.contextmanager
    def open_new(self, workload: Workload, write_plan: Callable[[], None]) -> Iterator[Workers]:
        """In a directory that is claimed first, since a cluster is checked through it. A refusal leaves nothing."""
        with files.claimed(workload.root), contextlib.ExitStack() as stack:
            write_plan()  # Before the check leaves files, or a kill would leave a folder that nothing can use.
            try:
                workers = stack.enter_context(self.open(workload))
            except (BadInput, KeyboardInterrupt):
                shutil.rmtree(workload.root, ignore_errors=True)
                raise
            yield workers


def drive(
    workers: Workers, workload: Workload, waiting: deque[Order], on_done: Callable[[Order, Ending], None]
) -> None:
    """Run the orders, and any that `on_done` adds. A signal lets the running ones save, and raises `Interrupted`."""
    running: dict[Order, Any] = {}
    stop, passed_on = StopRequest(), False
    workload.stop_file.unlink(missing_ok=True)
    with stop.listening(workload.root):
        while running or (waiting and not stop.received):
            if stop.received and not passed_on:
                workload.stop_file.touch()
                running, passed_on = dict(_not_withdrawn(workers, running)), True
            elif not stop.received and (count := min(len(waiting), workers.room - len(running))):
                orders = [waiting.popleft() for _ in range(count)]
                running |= zip(orders, workers.submit(orders), strict=True)
            workers.pause(list(running.values()))
            for order in [order for order, handle in running.items() if handle.done()]:
                ending = workers.ending(order, running.pop(order))
                if not (stop.received and (ending.interrupted or not directory.is_run(order.root))):
                    on_done(order, ending)  # Otherwise it is left for a resume. Ctrl-C kills a worker that is starting.
    if stop.received:
        raise Interrupted(stop.received, workload.root)


def _not_withdrawn(workers: Workers, running: dict[Order, Any]) -> Iterator[tuple[Order, Any]]:
    for order, handle in running.items():
        if directory.status_of(order.root) == "running" or not workers.withdraw(handle):
            yield order, handle
