"""A process that runs one job after another, so that imports and kernels are loaded once and a crash costs one job."""

import multiprocessing
import os
import signal
import sys
import threading
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool

from rlrun import machine
from rlrun.launchers.orders import Ending, Order, carry_out, died
from rlrun.training.signals import SIGNALS


class WarmProcess:
    """It has an executor to itself, since a process that dies breaks its whole executor."""

    def __init__(self, sharers: int) -> None:
        self.sharers = sharers
        self._open()

    def _open(self) -> None:
        context = multiprocessing.get_context("spawn")  # A fork would copy locks that other threads hold.
        self.executor = ProcessPoolExecutor(1, context, _settle_in, (self.sharers,))

    def submit(self, order: Order) -> Future[Ending]:
        try:
            return self.executor.submit(carry_out, order)
        except BrokenProcessPool:
            self._open()
            return self.executor.submit(carry_out, order)

    def close(self) -> None:
        self.executor.shutdown()


def ending_of(order: Order, future: Future[Ending]) -> Ending:
    error = future.exception()
    if isinstance(error, BrokenProcessPool):
        return died(order, "its process crashed or was killed")
    return died(order, f"it raised {type(error).__name__}") if error else future.result()


def _settle_in(sharers: int) -> None:
    machine.share_cores_with(sharers)
    for number in SIGNALS:
        signal.signal(number, lambda *_: None)  # An environment's subprocesses would inherit SIG_IGN.
    sys.stdout = sys.stderr
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    """An orphan would hold its run's lock."""
    parent = multiprocessing.parent_process()
    assert parent
    parent.join()
    os._exit(1)
