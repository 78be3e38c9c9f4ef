"""Tells when an environment has been at one call for too long, and interrupts it."""

import contextlib
import signal
import threading
from collections.abc import Iterator
from typing import Any

from rlrun.envs.faults import Hung
from rlrun.envs.gym.rows import IDLE

SIGNAL = signal.SIGURG  # Ignored by default, so one that comes late does no harm.
LOOKS = 10


class Patience:
    """It counts looks and not seconds, so time for which the process was suspended does not count."""

    def __init__(self, cursor: Any, seconds: float) -> None:
        self.cursor, self.interval = cursor, min(seconds / LOOKS, 1.0)
        self.limit, self.seen, self.looks = round(seconds / self.interval), (IDLE, 0), 0

    def has_run_out(self) -> bool:
        """Ask once in each `interval`."""
        now = self.cursor[0], self.cursor[1]
        self.looks, self.seen = (self.looks + 1) * (now == self.seen and now[0] != IDLE), now
        return self.looks >= self.limit


class Watchdog:
    """Raises `Hung` in the main thread. It reaches Python code and waits, but not a loop in C."""

    def __init__(self, cursor: Any, seconds: float) -> None:
        self.patience, self.seconds, self.closed = Patience(cursor, seconds), seconds, threading.Event()
        self.caller, self.barked = threading.get_ident(), False
        self.previous = signal.signal(SIGNAL, self._interrupt)
        self.thread = threading.Thread(target=self._watch, daemon=True)
        self.thread.start()

    def _watch(self) -> None:
        while not self.closed.wait(self.patience.interval):
            if self.patience.has_run_out() and self.caller == threading.main_thread().ident:
                self.barked, self.patience.looks = True, 0
                signal.pthread_kill(self.caller, SIGNAL)

    def _interrupt(self, number: int, frame: Any) -> None:
        if self.barked:
            self.barked = False
            raise Hung(f"one call took over env.timeout={self.seconds:g} seconds")
        if callable(self.previous):
            self.previous(number, frame)

    def close(self) -> None:
        self.closed.set()
        self.thread.join()
        signal.signal(SIGNAL, self.previous or signal.SIG_DFL)


@contextlib.contextmanager
def guarded(seconds: float | None) -> Iterator[None]:
    """For a few calls to an environment outside a pool. One that hangs or exits raises an ordinary exception."""
    watchdog = Watchdog([0, 0], seconds) if seconds and threading.current_thread() is threading.main_thread() else None
    try:
        yield
    except Hung as error:
        raise TimeoutError(str(error)) from error
    except SystemExit as error:
        raise RuntimeError(f"it called sys.exit({error.code})") from error
    finally:
        if watchdog:
            watchdog.close()
