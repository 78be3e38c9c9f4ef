"""What `train -m` does, and `resume` for a sweep."""

import sys
from pathlib import Path

from rlrun import launchers
from rlrun.cli.screen import jobs_screen, prints_as_progress
from rlrun.config.design import design_of, is_launchers
from rlrun.config.library import Library
from rlrun.errors import RunFailed
from rlrun.keys import Values
from rlrun.launchers.orders import Ending
from rlrun.launchers.workers import Workers, Workload
from rlrun.report.text import label, score_text
from rlrun.runs import directory, files, results
from rlrun.sweeps import jobs
from rlrun.sweeps.running import run_sweep


def start(overrides: list[str], library: Library, show_only: bool) -> None:
    design = design_of(overrides, library)
    composed, launcher = jobs.compose_jobs(design, library), launchers.choose(design.launcher, library)
    if show_only:
        print("---\n".join(directory.config_text(job.config) for job in composed), end="")
        return
    sweep = jobs.Sweep(
        jobs.new_root(composed, "sweep"), Path.cwd(), sys.argv[1:], composed, launchers.to_tree(launcher)
    )
    with prints_as_progress():
        workload = jobs.check_jobs(sweep.root, sweep.origin, composed)
    with launcher.open_new(workload, sweep.write) as workers:
        _announce(sweep, run(sweep, composed, workers, workload))


def resume(root: Path, changes: Values) -> None:
    with files.locked(root):
        sweep = jobs.Sweep.read(root).with_changes(
            {key: value for key, value in changes.items() if not is_launchers(key)}
        )
        launcher = launchers.choose(
            {key: changes[key] for key in filter(is_launchers, changes)}, Library(), sweep.launcher
        )
        sweep.launcher, left = launchers.to_tree(launcher), sweep.unfinished()
        with prints_as_progress():
            workload = jobs.check_jobs(root, sweep.origin, left)
        with (launcher if left else launchers.choose({}, Library())).open(workload) as workers:
            sweep.write()
            _announce(sweep, run(sweep, left, workers, workload))


def run(sweep: jobs.Sweep, left: list[jobs.Job], workers: Workers, workload: Workload) -> dict[str, str]:
    with jobs_screen("runs", len(sweep.jobs), len(sweep.jobs) - len(left)) as show:

        def show_job(job: jobs.Job, ending: Ending) -> None:
            outcome = results.outcome(sweep.root / job.name)
            result = f"score {score_text(outcome['score'])}" if outcome["status"] == "finished" else outcome["status"]
            show(f"{job.name}  {label(job.overrides)}  {'failed' if ending.failure else result}", ending.notices)

        return run_sweep(sweep, left, workers, workload, show_job)


def _announce(sweep: jobs.Sweep, failures: dict[str, str]) -> None:
    print(f"{len(sweep.jobs) - len(failures)} of {len(sweep.jobs)} runs finished\n{sweep.root}")
    raise_for(sweep, failures)


def raise_for(sweep: jobs.Sweep, failures: dict[str, str]) -> None:
    if failed := [job for job in sweep.jobs if job.name in failures]:
        lines = [f"  {sweep.root / job.name} ({label(job.overrides)}): {failures[job.name]}" for job in failed]
        raise RunFailed("\n".join([f"{len(failed)} of {len(sweep.jobs)} jobs failed:", *lines]))
