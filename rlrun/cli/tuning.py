"""What `tune` does, and `resume` for a study."""

import sys
from dataclasses import replace
from pathlib import Path

from rlrun import launchers
from rlrun.cli import sweeping
from rlrun.cli.screen import jobs_screen, prints_as_progress
from rlrun.config.design import design_of, is_launchers
from rlrun.config.library import Library
from rlrun.errors import BadInput, require_extra
from rlrun.keys import Values
from rlrun.launchers.workers import Workers, Workload
from rlrun.paths import user_path
from rlrun.report.statistics import bootstrap_interval, interquartile_mean
from rlrun.report.text import interval_text, label, score_text
from rlrun.runs import directory, files
from rlrun.sweeps import jobs
from rlrun.tuning.space import space_of
from rlrun.tuning.study import BEST, Study


def start(overrides: list[str], config_dir: Path | None, trials: int, seeds: int, fresh_seeds: int) -> None:
    require_extra("optuna", "rlrun tune", "tune")
    library = Library(config_dir)
    design = design_of(overrides, library)
    launcher, space = launchers.choose(design.launcher, library), space_of(design, library)
    folder = str(config_dir.absolute()) if config_dir else None
    study = Study(
        Path(), Path.cwd(), sys.argv[1:], space, trials, seeds, fresh_seeds, launchers.to_tree(launcher), folder
    )
    corners = study.corner_jobs()
    if (output := corners[0].config["output"]) and (user_path(output) / directory.STUDY).is_file():
        _go_on(replace(study, root=user_path(output)), corners)
        return
    study.root = jobs.new_root(corners, "study")
    workload = _workload(study, corners)
    with launcher.open_new(workload, study.write) as workers:
        _run(study, workers, workload)


def resume(root: Path, changes: Values) -> None:
    for key in changes:
        if not is_launchers(key):
            raise BadInput(
                f"A study's resume can change only launcher, not {key}. For more trials, repeat its command."
            )
    study = Study.read(root)
    study.launcher = launchers.to_tree(launchers.choose(changes, study.library, study.launcher))
    _go_on(study, study.corner_jobs())


def _go_on(study: Study, corners: list[jobs.Job]) -> None:
    with files.locked(study.root):
        before = Study.read(study.root)
        searches = [(each.space.fixed | {"output": None}, each.space.ranges, each.seeds) for each in (before, study)]
        if searches[0] != searches[1]:
            raise BadInput(f"output={study.root} holds a study with other settings or seeds. Choose another output.")
        workload = _workload(study, corners)
        with launchers.choose({}, study.library, study.launcher).open(workload) as workers:
            study.write()
            _run(study, workers, workload)


def _workload(study: Study, corners: list[jobs.Job]) -> Workload:
    with prints_as_progress():
        workload = jobs.check_jobs(study.root, study.origin, corners)
    if len(workload.scored_by_error) > 1:
        raise BadInput("Some trials would have a return for a score, and some a value error. Tune them apart.")
    return replace(workload, jobs=max(study.trials, study.fresh_seeds))


def _run(study: Study, workers: Workers, workload: Workload) -> None:
    from rlrun.tuning.search import Outcome, searching

    with searching(study, lower_is_better=True in workload.scored_by_error) as search:
        with jobs_screen("trials", study.trials, search.finished) as show:

            def show_trial(outcome: Outcome, notices: list[str]) -> None:
                result = f"failed: {outcome.failure}" if outcome.failure else f"score {score_text(outcome.score)}"
                show(f"trial {outcome.number}  {label(outcome.drawn)}  {result}{', pruned' * outcome.pruned}", notices)

            search.run(workers, workload, show_trial)
        winner, tally = search.winner(), f"the best of {search.finished}, of which {search.failures()} failed"

    config = study.space.config(winner.drawn, study.library)
    tuned = {key: value for key, value in winner.drawn.items() if key in config.explicit}
    fresh = study.fresh_sweep(winner.number, config)
    fresh.root.mkdir(parents=True, exist_ok=True)
    fresh.write()
    if failures := sweeping.run(fresh, fresh.unfinished(), workers, workload):
        study.write_best(config, tuned, f"These settings failed on {len(failures)} of {len(fresh.jobs)} fresh seeds.")
        sweeping.raise_for(fresh, failures)
    scores = [directory.read_manifest(fresh.root / job.name)["score"] for job in fresh.jobs]
    spread = f", 95% interval {interval_text(*interval)}" if (interval := bootstrap_interval(scores)) else ""
    measure = "value error, " * (True in workload.scored_by_error) + "interquartile mean"
    score = f"{score_text(interquartile_mean(scores))}  ({measure} of {len(scores)} fresh seeds{spread})"
    study.write_best(config, tuned, f"Score: {score}")
    print(f"trial {winner.number}, {tally}: {label(tuned)}\nscore: {score}\n{study.root / BEST}")
