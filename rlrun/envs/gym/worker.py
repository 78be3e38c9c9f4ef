"""A process with a squad of environments, from both ends. Calls go through a pipe, and arrays through shared memory."""

import contextlib
import mmap
import os
import pickle
import select
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from multiprocessing.connection import Connection, Pipe
from typing import Any

import cloudpickle

from rlrun import user_code
from rlrun.contract import Status
from rlrun.envs.gym.rows import IDLE, Rows
from rlrun.envs.gym.slot import Recipe
from rlrun.envs.gym.squad import Squad
from rlrun.envs.gym.watchdog import Patience

GRACE_SECONDS = 2.0
"""Beyond the time limit, for the worker to deal with a hang itself. That costs the other environments nothing."""
CLOSING_SECONDS = 10.0
AWAKE_SECONDS = 0.001
"""A worker looks for its next call for this long before it sleeps. To wake a core takes longer than many a step."""


def _poller(pipe: Connection) -> Callable[[float], object]:
    """From milliseconds to whether there is something to read. `Connection.poll` builds this anew at each call."""
    poll = select.poll()
    poll.register(pipe, select.POLLIN)
    return poll.poll


class WorkerLost(Exception):
    def __init__(self, status: Status, what: str, row: int) -> None:
        self.status, self.what, self.row = status, what, row


class Worker:
    """It is a new interpreter, since a fork is unsafe beside threads, and multiprocessing's spawn reruns the script."""

    def __init__(self, recipe: Recipe, rows: Rows, memory: int, numbers: range, task_steps: int, index: int) -> None:
        self.timeout, self.cursor = recipe.timeout, rows.cursors[index].data
        self.cursor[0] = IDLE
        self.pipe, theirs = Pipe()
        self.has_answer = _poller(self.pipe)
        with theirs:
            start = (
                f"import sys; sys.path[:] = sys.argv[3:]; from {__name__} import serve; serve(*map(int, sys.argv[1:3]))"
            )
            self.process = subprocess.Popen(
                [sys.executable, "-c", start, str(theirs.fileno()), str(memory), *map(str, sys.path)],
                stdin=subprocess.PIPE, stdout=2, pass_fds=(theirs.fileno(), memory), process_group=0,
            )  # fmt: skip
        self.send((recipe.imports, cloudpickle.dumps(recipe), rows.layout(), numbers, task_steps, index))

    def send(self, message: tuple[Any, ...]) -> None:
        with contextlib.suppress(OSError):  # `receive` finds that it has died.
            self.pipe.send_bytes(pickle.dumps(message))

    def receive(self) -> Any:
        patience = Patience(self.cursor, (self.timeout or 1e9) + GRACE_SECONDS)
        with contextlib.suppress(EOFError, OSError):
            while (
                not (ready := self.pipe.closed or self.has_answer(1000 * patience.interval))
                and self.process.poll() is None
            ):
                if patience.has_run_out():
                    self.kill()
                    what = f"hung: one call took over env.timeout={self.timeout:g} seconds"
                    raise WorkerLost(Status.HUNG, what, self.cursor[0])
            if ready:
                return pickle.loads(self.pipe.recv_bytes())
        self.close()
        code = self.process.returncode
        cause = signal.Signals(-code).name if code < 0 else f"exit status {code}"
        raise WorkerLost(Status.DIED, f"ended its worker, with {cause}", self.cursor[0])

    def close(self) -> None:
        self.pipe.close()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.process.wait(CLOSING_SECONDS)
        self.kill()

    def kill(self) -> None:
        self.pipe.close()
        if self.process.stdin and not self.process.stdin.closed:
            with contextlib.suppress(ProcessLookupError):  # With any simulator that its environments have started.
                os.killpg(self.process.pid, signal.SIGKILL)
            self.process.communicate()


def serve(pipe_number: int, memory: int) -> None:
    for number in signal.SIGINT, signal.SIGTERM:  # A scheduler tells every process. The run saves, and then ends this.
        signal.signal(number, lambda *_: None)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    os.set_inheritable(pipe_number, False)
    pipe = Connection(pipe_number)
    has_call = _poller(pipe)
    imports, pickled, layout, *place = pickle.loads(pipe.recv_bytes())
    for reference, origin in imports:
        user_code.load_module(reference, "task", origin)
    squad = Squad(pickle.loads(pickled), Rows.within(mmap.mmap(memory, 0), layout), *place)
    with contextlib.closing(squad), contextlib.suppress(EOFError, ConnectionError):
        while True:
            sleepy = time.perf_counter() + AWAKE_SECONDS
            while not has_call(0) and time.perf_counter() < sleepy:
                os.sched_yield()
            method, *arguments = pickle.loads(pipe.recv_bytes())
            pipe.send_bytes(pickle.dumps(getattr(squad, method)(*arguments)))


def _end_with_parent() -> None:
    """Even in the middle of a step."""
    os.read(0, 1)
    os.killpg(0, signal.SIGKILL)
