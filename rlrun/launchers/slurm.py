"""`launcher=slurm`, through submitit."""

import contextlib
import logging
import shutil
import signal
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

from rlrun import machine
from rlrun.errors import BadInput, RunFailed, first_line, require_extra
from rlrun.launchers.orders import Ending, Order, RelayedStop, carry_out, died
from rlrun.launchers.shared import ADVICE, probe_for
from rlrun.launchers.workers import Launcher, Workers, Workload
from rlrun.settings import setting

log = logging.getLogger(__name__)

LONGEST_ARRAY = 1000
"""Slurm's default MaxArraySize is 1,001."""
LOGS = "slurm"
PROBE_MINUTES = 5


@dataclass
class Settings(Launcher):
    """A Slurm cluster. A job that is warned of its time limit or preempted saves, and is queued again."""

    executor: Literal["slurm", "local"] = setting("slurm", "local tries the same path on this machine, without Slurm.")
    jobs: int = setting(256, "Jobs at once.", least=1)
    minutes: int = setting(60, "The time limit of each job.", least=1)
    warning_seconds: int = setting(90, "How long before that limit it saves.", least=1, most=65535)
    requeues: int = setting(20, "How often it may run out of time.", least=0)
    cpus: int = setting(1, "For each job.", least=1)
    memory_gb: float = setting(2.0, "For each job.", above=0)
    partition: str | None = setting(None, "null is the cluster's default.")
    sbatch: dict[str, Any] = setting({}, "Other options of sbatch, such as launcher.sbatch.account=NAME.")
    setup: list[str] = setting([], "Shell commands to run before each job, such as module load.")
    check: bool = setting(True, "First run one short job that checks the shared file system.")

    def __post_init__(self) -> None:
        if self.warning_seconds >= 60 * self.minutes:
            raise BadInput("launcher.warning_seconds must be less than the time limit, launcher.minutes.")

    @contextlib.contextmanager
    def open(self, workload: Workload) -> Iterator[Workers]:
        if self.executor == "slurm" and not shutil.which("sbatch"):
            raise BadInput("launcher=slurm needs sbatch, which is not on PATH. To try it here: launcher.executor=local")
        if self.check:
            self._check(workload)
        slots = self.jobs if self.executor == "slurm" else min(self.jobs, machine.cores(), workload.fit_in_memory)
        queue = Queue(
            self._executor(workload, self.minutes), slots, LONGEST_ARRAY if self.executor == "slurm" else slots
        )
        try:
            yield queue
        finally:
            for job in queue.live:
                job.cancel(check=False)

    def _executor(self, workload: Workload, minutes: int) -> Any:
        submitit, folder = require_extra("submitit", "launcher=slurm", "slurm"), workload.root.absolute() / LOGS
        if self.executor == "local":
            executor = submitit.LocalExecutor(folder, self.requeues)
            # These share the terminal, whose Ctrl-C would end them before they had saved.
            executor.update_parameters(timeout_min=minutes, setup=["trap '' INT", *self.setup])
        else:
            executor = submitit.SlurmExecutor(folder, self.requeues)
            executor.update_parameters(
                job_name="rlrun", time=minutes, cpus_per_task=self.cpus, mem=f"{round(self.memory_gb * 1024)}M",
                partition=self.partition, array_parallelism=self.jobs, additional_parameters=self.sbatch,
                setup=self.setup,
            )  # fmt: skip
        executor.update_parameters(signal_delay_s=self.warning_seconds)
        return executor

    def _check(self, workload: Workload) -> None:
        log.info("Waiting for a short job that checks the shared file system. launcher.check=false skips it.")
        with probe_for(workload) as probe:
            try:
                job = self._executor(workload, min(self.minutes, PROBE_MINUTES + self.warning_seconds // 60)).submit(
                    probe
                )
            except RuntimeError as error:
                raise BadInput(f"Slurm refused a job: {_last_line(error)}") from None
            try:
                problem = job.result()
            except RuntimeError as error:
                problem = f"gave no answer ({_last_line(error)}). rlrun must be installed there. {ADVICE}"
            except KeyboardInterrupt:
                job.cancel(check=False)
                raise
        if problem:
            raise BadInput(f"A Slurm node {problem}")


def _last_line(error: Exception) -> str:
    return (str(error).strip() or first_line(error)).splitlines()[-1]


class Queue(Workers):
    def __init__(self, executor: Any, slots: int, room: int) -> None:
        self.executor, self.slots, self.most = executor, slots, room
        self.live: set[Any] = set()

    @property
    def room(self) -> int:  # type: ignore[override]
        """A new array starts only when the last is nearly through, since each has its own limit on jobs at once."""
        return len(self.live) if len(self.live) >= self.slots else self.most

    def submit(self, orders: list[Order]) -> list[Any]:
        try:
            jobs = self.executor.submit_array([_Job(order) for order in orders])
        except RuntimeError as error:
            raise RunFailed(f"Slurm refused a job: {_last_line(error)}") from None
        self.live.update(jobs)
        return jobs

    def pause(self, handles: list[Any]) -> None:
        time.sleep(min(0.1 + 0.005 * len(handles), 2))  # Each look at a job is a call to the file server.

    def ending(self, order: Order, handle: Any) -> Ending:
        self.live.discard(handle)
        if not handle.paths.result_pickle.exists() and handle.state not in ("COMPLETED", "UNKNOWN"):
            return died(order, f"its process crashed or was killed; see {handle.paths.stderr}")
        try:
            return handle.result()
        except RuntimeError as error:
            if "timed-out too many times" in str(error):
                return Ending("it ran out of time more often than launcher.requeues allows. It can be resumed")
            return died(order, f"its Slurm job failed; see {handle.paths.stderr}")

    def withdraw(self, handle: Any) -> bool:
        self.live.discard(handle)
        handle.cancel(check=False)
        return True


@dataclass
class _Job:
    order: Order

    def __call__(self) -> Ending:
        """submitit's handler of the warning would requeue at once, so it is held back until the run has saved."""
        import submitit

        warning, stop = signal.Signals[f"SIG{submitit.JobEnvironment.USR_SIG}"], RelayedStop(self.order.stop_file)
        requeue = signal.signal(warning, lambda number, _: setattr(stop, "received", number))
        ending = carry_out(self.order, stop)
        if ending.interrupted and stop.received == warning and callable(requeue):
            requeue(warning, None)
        return ending

    def checkpoint(self) -> Any:
        """What submitit queues in its place."""
        import submitit

        return submitit.helpers.DelayedSubmission(self)
