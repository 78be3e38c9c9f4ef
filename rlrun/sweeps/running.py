"""Runs what is left of a sweep."""

import logging
from collections import deque
from collections.abc import Callable
from pathlib import Path

from rlrun.launchers.orders import Ending, Order
from rlrun.launchers.workers import Workers, Workload, drive
from rlrun.runs import files
from rlrun.runs.results import write_results
from rlrun.sweeps.jobs import Job, Sweep

log = logging.getLogger(__name__)


def order_for(job: Job, root: Path, command: list[str], origin: Path, workload: Workload) -> Order:
    return Order(root.absolute() / job.name, job.config, job.explicit, command, origin, workload.stop_file)


def run_sweep(
    sweep: Sweep, left: list[Job], workers: Workers, workload: Workload, show: Callable[[Job, Ending], None]
) -> dict[str, str]:
    """Returns the reason for each job that failed, by its name."""
    jobs = {order_for(job, sweep.root, sweep.command, sweep.origin, workload): job for job in left}
    failures = {}
    if busy := sum(files.is_locked(order.root) for order in jobs):
        log.info(f"Other processes are still running {busy} of the jobs, so this will wait for them.")

    def on_done(order: Order, ending: Ending) -> None:
        if ending.failure:
            failures[jobs[order].name] = ending.failure
        show(jobs[order], ending)

    try:
        drive(workers, workload, deque(jobs), on_done)
    finally:
        write_results(sweep.root, {job.name: job.config for job in sweep.jobs}, failures)
    return failures
