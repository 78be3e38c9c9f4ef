"""SIGINT and SIGTERM: the first asks for a checkpoint and a stop, and the second stops at once."""

import contextlib
import signal
import threading
from collections.abc import Iterator
from pathlib import Path

from rlrun.errors import Interrupted

SIGNALS = signal.SIGINT, signal.SIGTERM


class StopRequest:
    def __init__(self) -> None:
        self.received = 0

    def signal_number(self) -> int:
        """0 while the work should go on."""
        return self.received

    @contextlib.contextmanager
    def listening(self, path: Path) -> Iterator[None]:
        def handle(number: int, _: object) -> None:
            if self.received:
                raise Interrupted(self.received, path)
            self.received = number

        # Only the main thread hears signals.
        numbers = SIGNALS if threading.current_thread() is threading.main_thread() else ()
        previous = {number: signal.signal(number, handle) for number in numbers}
        try:
            yield
        finally:
            for number, handler in previous.items():
                signal.signal(number, handler or signal.SIG_DFL)
