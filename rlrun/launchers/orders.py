"""One job, as the process that runs it sees it. An order can be given any number of times: it does what is left."""

import contextlib
import logging
import os
import signal
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from logging.handlers import BufferingHandler
from pathlib import Path
from typing import Any

from rlrun.config.schema import Config
from rlrun.errors import BadInput, Busy, DiskRefused, Interrupted, RunFailed, disk_trouble, first_line
from rlrun.runs import directory
from rlrun.training import launch
from rlrun.training.signals import StopRequest

POLL_SECONDS = 0.1
NOTICED = "rlrun.training", "rlrun.envs", "rlrun.runs"  # Not "Compiling", from each.


@dataclass(frozen=True, eq=False)
class Order:
    root: Path
    config: dict[str, Any]
    explicit: list[str]
    command: list[str]
    origin: Path
    stop_file: Path


@dataclass(frozen=True)
class Ending:
    failure: str | None = None
    notices: list[str] = field(default_factory=list)
    interrupted: bool = False
    disk_failed: bool = False  # Then the failure says nothing about its settings.


class RelayedStop(StopRequest):
    """Signals are left to the sweep's own process, which passes them on as a file. That reaches any machine."""

    def __init__(self, file: Path) -> None:
        super().__init__()
        self.file, self.next_look = file, 0.0

    def signal_number(self) -> int:
        if not self.received and time.monotonic() >= self.next_look:
            self.next_look = time.monotonic() + POLL_SECONDS
            self.received = signal.SIGINT if self.file.exists() else self.received
        return self.received

    @contextlib.contextmanager
    def listening(self, path: Path) -> Iterator[None]:
        yield


def carry_out(order: Order, stop: RelayedStop | None = None) -> Ending:
    if not order.stop_file.parent.is_dir():
        return Ending(f"the machine that it was sent to cannot see {order.stop_file.parent}")
    with contextlib.suppress(OSError):  # The sweep may have been moved, with its files.
        os.chdir(order.origin)
    failure, details, interrupted, disk_failed = None, [], False, False
    with _notices() as notices:
        try:
            _start_or_resume(order, stop or RelayedStop(order.stop_file))
        except Interrupted:
            interrupted = True
        except (BadInput, RunFailed) as error:
            failure = str(error).removeprefix(f"{order.root} failed: ")
            details = "".join(getattr(error, "__notes__", ())).splitlines()
            disk_failed = isinstance(error, DiskRefused) or bool(disk_trouble(error.__cause__))
        except (Exception, SystemExit) as error:
            failure, disk_failed = disk_trouble(error) or first_line(error), bool(disk_trouble(error))
        return Ending(failure, [record.getMessage() for record in notices] + details, interrupted, disk_failed)


def _start_or_resume(order: Order, stop: RelayedStop) -> None:
    while not stop.signal_number():
        try:
            if directory.is_run(order.root):
                launch.resume_job(order.root, {"steps": order.config["steps"]}, stop=stop)
            else:
                config = Config.from_tree(order.config | {"output": str(order.root)}, order.origin)
                config.explicit = order.explicit
                launch.start(config, order.command, stop=stop, origin=order.origin)
            return
        except Busy:  # An earlier copy of the job is dying, or has outlived its sweep and will finish it.
            time.sleep(POLL_SECONDS)
    raise Interrupted(stop.received, order.root)


@contextlib.contextmanager
def _notices() -> Iterator[list[logging.LogRecord]]:
    handler = BufferingHandler(capacity=1000)
    loggers = [logging.getLogger(name) for name in NOTICED]
    for logger in loggers:
        logger.addHandler(handler)
        logger.setLevel(logging.INFO)
    try:
        yield handler.buffer
    finally:
        for logger in loggers:
            logger.removeHandler(handler)


def died(order: Order, reason: str) -> Ending:
    """For a job that could not say so itself."""
    with contextlib.suppress(BadInput, OSError):
        manifest = directory.read_manifest(order.root)
        if manifest["status"] == "finished" and manifest["steps"] >= order.config["steps"]:
            return Ending()
        directory.write_manifest(order.root, manifest | {"status": "failed", "error": reason})
    return Ending(reason)
