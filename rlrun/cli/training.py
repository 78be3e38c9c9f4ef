"""What `train` and `resume` do, for one run and for a sweep."""

import contextlib
import sys
from pathlib import Path

from rlrun.cli.screen import run_screen, sweep_screen
from rlrun.config.compose import compose_run
from rlrun.config.library import Library
from rlrun.config.overrides import parse
from rlrun.errors import RunFailed
from rlrun.report.table import label, score_text
from rlrun.runs import directory, files
from rlrun.sweeps import jobs, local, results
from rlrun.training import launch


def single(overrides: list[str], config_dir: Path | None, show_only: bool) -> None:
    config = compose_run(parse(overrides), Library(config_dir))
    if show_only:
        print(directory.config_text(config.to_tree()), end="")
    else:
        with _prints_as_progress():
            root = launch.start(config, sys.argv[1:], [run_screen()])
        _print_result(root)


def sweep(overrides: list[str], config_dir: Path | None, show_only: bool) -> None:
    composed = jobs.compose_jobs(overrides, Library(config_dir))
    if show_only:
        print("---\n".join(directory.config_text(job.config) for job in composed), end="")
        return
    with _prints_as_progress():
        planned, most_at_once = jobs.plan_sweep(composed, sys.argv[1:])
    with files.claimed(planned.root):
        planned.write()
        _run_sweep(planned, planned.jobs, most_at_once)


def resume(path: Path, overrides: list[str], whole_sweep: bool) -> None:
    """With `whole_sweep`, a job stands for the sweep that it is in."""
    changes = parse(overrides)
    root = path.parent if whole_sweep and (path.parent / directory.SWEEP).is_file() else path
    if not (root / directory.SWEEP).is_file():
        with _prints_as_progress():
            launch.resume(directory.locate(root), changes, [run_screen()])
        _print_result(root)
        return
    with files.locked(root):
        stored = jobs.Sweep.read(root).with_changes(changes)
        left = [job for job in stored.jobs if not stored.is_done(job)]
        with _prints_as_progress():
            most_at_once = jobs.check_jobs(stored, left)
        stored.write()
        _run_sweep(stored, left, most_at_once)


def _prints_as_progress() -> contextlib.AbstractContextManager[object]:
    """What a task prints is not a result."""
    return contextlib.redirect_stdout(sys.stderr)


def _print_result(root: Path) -> None:
    manifest = directory.read_manifest(root)
    pace = f"{manifest['steps']:,} steps in {manifest['seconds']:.1f} s"
    print(f"score: {score_text(manifest['score'])}  ({pace})\n{root}")


def _run_sweep(planned: jobs.Sweep, left: list[jobs.Job], most_at_once: int) -> None:
    failures: dict[str, str] = {}
    with sweep_screen(len(planned.jobs), len(planned.jobs) - len(left)) as show:

        def on_done(job: jobs.Job, ending: local.Ending) -> None:
            failure, outcome = ending.failure, results.outcome(planned.root / job.name)
            if failure:
                failures[job.name] = failure
            result = f"score {score_text(outcome['score'])}" if outcome["status"] == "finished" else outcome["status"]
            show(f"{job.name}  {label(job.overrides)}  {'failed' if failure else result}", ending.notices)

        try:
            local.run_jobs(planned, left, most_at_once, on_done)
        finally:
            results.write_results(planned, failures)
    print(f"{len(planned.jobs) - len(failures)} of {len(planned.jobs)} runs finished\n{planned.root}")
    if failures:
        failed = [job for job in planned.jobs if job.name in failures]
        lines = [f"  {planned.root / job.name} ({label(job.overrides)}): {failures[job.name]}" for job in failed]
        raise RunFailed("\n".join([f"{len(failed)} of {len(planned.jobs)} jobs failed:", *lines]))
