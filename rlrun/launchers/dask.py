"""`launcher=dask`. Dask retries the job of a worker that dies, and the job then resumes its own directory."""

import contextlib
import logging
import multiprocessing
import secrets
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from rlrun import machine
from rlrun.errors import BadInput, first_line, require_extra
from rlrun.launchers.orders import Ending, Order, died
from rlrun.launchers.shared import probe_for
from rlrun.launchers.warm import WarmProcess, ending_of
from rlrun.launchers.workers import Launcher, Workers, Workload
from rlrun.paths import user_path
from rlrun.settings import setting

log = logging.getLogger(__name__)

MOST_IN_FLIGHT = 1000
LOOPBACK = "127.0.0.1"


@dataclass
class Settings(Launcher):
    """A Dask cluster, with one job for each thread of a worker."""

    address: str | None = setting(
        None, "The scheduler. null is the one in Dask's own settings, or else a new cluster on this machine."
    )
    scheduler_file: str | None = setting(None, "The file in which a scheduler wrote its address.")

    @contextlib.contextmanager
    def open(self, workload: Workload) -> Iterator[Workers]:
        with contextlib.ExitStack() as stack:
            client = self._connect(stack, workload)
            if not client.nthreads():
                log.info("Waiting for a Dask worker.")
                client.submit(int, pure=False).result()  # An adaptive cluster starts one only when it has work.
            _check(client, workload)
            cluster = Cluster(client)
            stack.callback(cluster.close)
            yield cluster

    def _connect(self, stack: contextlib.ExitStack, workload: Workload) -> Any:
        distributed, dask = (require_extra(module, "launcher=dask", "dask") for module in ("distributed", "dask"))
        address = self.address or (None if self.scheduler_file else dask.config.get("scheduler-address", None))
        if not (address or self.scheduler_file):
            # Dask serves HTTP even with no dashboard, and by default on every interface.
            http = f"{LOOPBACK}:0"
            cluster = distributed.LocalCluster(
                n_workers=1, threads_per_worker=min(machine.cores(), workload.fit_in_memory), processes=False,
                protocol="tcp", host=LOOPBACK, dashboard_address=http, worker_dashboard_address=http,
                scheduler_kwargs={"dashboard": False}, silence_logs=logging.ERROR,
            )  # fmt: skip
            address = stack.enter_context(cluster)
        elif self.scheduler_file and not user_path(self.scheduler_file).is_file():
            raise BadInput(f"launcher.scheduler_file={self.scheduler_file}: there is no such file.")
        try:
            file = self.scheduler_file and str(user_path(self.scheduler_file))
            return stack.enter_context(distributed.Client(address, scheduler_file=file, set_as_default=False))
        except (OSError, ValueError) as error:
            raise BadInput(f"No Dask scheduler answers at {address or file} ({first_line(error)}).") from None


def _check(client: Any, workload: Workload) -> None:
    with probe_for(workload) as probe:
        try:
            problems = client.run(probe)
        except Exception as error:
            raise BadInput(f"A Dask worker cannot run rlrun ({first_line(error)}). Install it there.") from None
    for worker, problem in problems.items():
        if problem:
            raise BadInput(f"The Dask worker at {worker} {problem}")


class Cluster(Workers):
    room = MOST_IN_FLIGHT

    def __init__(self, client: Any) -> None:
        self.client, self.name, self.slots = client, secrets.token_hex(8), max(1, sum(client.nthreads().values()))

    def submit(self, orders: list[Order]) -> list[Any]:
        return [self.client.submit(_on_worker, self.name, order, pure=False) for order in orders]

    def ending(self, order: Order, handle: Any) -> Ending:
        try:
            return handle.result()
        except Exception as error:
            return died(order, f"Dask lost it ({first_line(error)})")

    def withdraw(self, handle: Any) -> bool:
        handle.cancel()
        return True

    def close(self) -> None:
        with contextlib.suppress(Exception):  # The cluster may be gone.
            self.client.run(_release, self.name)


_idle: dict[str, list[WarmProcess]] = defaultdict(list)
"""On a worker, by sweep."""


def _on_worker(sweep: str, order: Order) -> Ending:
    """In a process of its own, or a crash would take all the worker's jobs, and they would share their globals."""
    multiprocessing.current_process().daemon = False  # Or it could have no children. Ours end when it does.
    idle = _idle[sweep]
    try:
        process = idle.pop()
    except IndexError:
        process = WarmProcess(sharers=machine.cores())
    ending = ending_of(order, process.submit(order))
    if sweep in _idle:
        idle.append(process)
    else:
        process.close()
    return ending


def _release(sweep: str) -> None:
    for process in _idle.pop(sweep, []):
        process.close()
