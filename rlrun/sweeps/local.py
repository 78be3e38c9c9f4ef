"""Runs a sweep's jobs in warm worker processes on this machine."""

import contextlib
import logging
import multiprocessing
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass, field
from logging.handlers import BufferingHandler
from pathlib import Path
from typing import Any

from rlrun import machine
from rlrun.config.schema import Config
from rlrun.errors import BadInput, Interrupted, RunFailed, first_line
from rlrun.runs import directory
from rlrun.sweeps.jobs import Job, Sweep
from rlrun.training import launch
from rlrun.training.signals import SIGNALS, StopRequest

POLL_SECONDS = 0.1


@dataclass(frozen=True)
class Ending:
    failure: str | None
    notices: list[str] = field(default_factory=list)


class _RelayedStop(StopRequest):
    """A worker leaves signals to the sweep's process, which passes them on. Otherwise Ctrl-C would arrive twice."""

    def __init__(self, shared: Any) -> None:
        self.shared = shared

    def signal_number(self) -> int:
        return self.shared.value

    @contextlib.contextmanager
    def listening(self, path: Path) -> Iterator[None]:
        yield


_stop: _RelayedStop
_notices = BufferingHandler(capacity=1000)


def _start_worker(shared: Any, workers: int) -> None:
    global _stop
    machine.share_cores_with(workers)
    _stop = _RelayedStop(shared)
    for number in SIGNALS:
        signal.signal(number, lambda *_: None)  # An environment's subprocesses would inherit SIG_IGN.
    sys.stdout = sys.stderr
    for name in "rlrun.training", "rlrun.envs":  # Not rlrun.jit: each worker would say that it is compiling.
        logging.getLogger(name).addHandler(_notices)
        logging.getLogger(name).setLevel(logging.INFO)
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    """An orphan would hold its run's lock."""
    parent = multiprocessing.parent_process()
    assert parent
    parent.join()
    os._exit(1)


def _run_job(*arguments: Any) -> Ending:
    _notices.flush()
    failure = _attempt(*arguments)
    return Ending(failure, [record.getMessage() for record in _notices.buffer])


def _attempt(root: Path, config: dict[str, Any], command: list[str], origin: Path) -> str | None:
    """Returns the reason if the job fails."""
    try:
        if directory.is_run(root):
            launch.resume(root, {"steps": config["steps"]}, stop=_stop)
        else:
            planned = Config.from_tree(config | {"output": str(root)})
            launch.start(planned, command, stop=_stop, origin=origin)
    except Interrupted:
        pass
    except (BadInput, RunFailed) as error:
        return str(error).removeprefix(f"{root} failed: ")
    except (Exception, SystemExit) as error:
        return first_line(error)
    return None


def run_jobs(
    sweep: Sweep,
    jobs: list[Job],
    most_at_once: int,
    on_done: Callable[[Job, Ending], None],
) -> None:
    """Each worker has an executor of its own, since a process that dies breaks its whole executor."""
    context = multiprocessing.get_context("spawn")  # A fork would copy locks that other threads hold.
    shared, stop, workers = context.RawValue("i", 0), StopRequest(), min(len(jobs), most_at_once, machine.cores())

    def new_worker() -> ProcessPoolExecutor:
        return ProcessPoolExecutor(1, context, _start_worker, (shared, workers))

    others = set(multiprocessing.active_children())
    idle = [new_worker() for _ in range(workers)]
    waiting = deque(jobs)
    running: dict[Future[Ending], tuple[Job, ProcessPoolExecutor]] = {}
    try:
        with stop.listening(sweep.root):
            while running or (waiting and not stop.received):
                while idle and waiting and not stop.received:
                    job, worker = waiting.popleft(), idle.pop()
                    arguments = sweep.root / job.name, job.config, sweep.command, sweep.origin
                    running[worker.submit(_run_job, *arguments)] = job, worker
                finished, _ = wait(running, POLL_SECONDS, FIRST_COMPLETED)
                shared.value = stop.received
                for future in finished:
                    job, worker = running.pop(future)
                    crashed = isinstance(future.exception(), BrokenProcessPool)
                    idle.append(new_worker() if crashed else worker)
                    if not (crashed and stop.received):  # Ctrl-C kills a worker that is still starting.
                        on_done(job, Ending(_note_crash(sweep.root / job.name)) if crashed else future.result())
    except BaseException:
        for process in set(multiprocessing.active_children()) - others:
            process.kill()
        raise
    finally:
        for worker in idle:
            worker.shutdown()
    if stop.received:
        raise Interrupted(stop.received, sweep.root)


def _note_crash(root: Path) -> str:
    reason = "its process crashed or was killed"
    with contextlib.suppress(BadInput, OSError):
        directory.write_manifest(root, directory.read_manifest(root) | {"status": "failed", "error": reason})
    return reason
