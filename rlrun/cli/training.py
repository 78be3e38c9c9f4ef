"""What `train` and `resume` do: for one run here, and for anything larger by handing it on."""

import sys
from pathlib import Path

from rlrun.cli.screen import prints_as_progress, run_screen
from rlrun.config.compose import compose_run
from rlrun.config.design import asks_for_sweep
from rlrun.config.library import Library
from rlrun.config.overrides import parse
from rlrun.report.text import score_text
from rlrun.runs import directory
from rlrun.training import launch


def train(overrides: list[str], config_dir: Path | None, multirun: bool, show_only: bool) -> None:
    library = Library(config_dir)
    if multirun or asks_for_sweep(overrides, library):
        from rlrun.cli import sweeping

        sweeping.start(overrides, library, show_only)
    elif show_only:
        print(directory.config_text(compose_run(parse(overrides), library).to_tree()), end="")
    else:
        with prints_as_progress():
            root = launch.start(compose_run(parse(overrides), library), sys.argv[1:], [run_screen()])
        _print_result(root)


def resume(path: Path, overrides: list[str], whole: bool) -> None:
    """With `whole`, a job stands for the sweep or the study that it is in."""
    changes, places = parse(overrides), [path, *(list(path.parents)[:3] if whole else [])]
    if study := next((place for place in places if (place / directory.STUDY).is_file()), None):
        from rlrun.cli import tuning

        tuning.resume(study, changes)
    elif sweep := next((place for place in places[:2] if (place / directory.SWEEP).is_file()), None):
        from rlrun.cli import sweeping

        sweeping.resume(sweep, changes)
    else:
        with prints_as_progress():
            launch.resume(directory.locate(path), changes, [run_screen()])
        _print_result(path)


def _print_result(root: Path) -> None:
    manifest = directory.read_manifest(root)
    pace = f"{manifest['steps']:,} steps in {manifest['seconds']:.1f} s"
    pace = "a value error, after " * (manifest.get("score_is") == "value_error") + pace
    print(f"score: {score_text(manifest['score'])}  ({pace})\n{root}")
