"""Gathers runs into groups that differ only by seed."""

import json
import statistics
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rlrun.errors import BadInput, first_line
from rlrun.keys import as_overrides
from rlrun.report.statistics import bootstrap_interval, interquartile_mean
from rlrun.runs import directory

NEUTRAL = {"seed", "output", "threads", "tuned", "experiment", "record", "checkpoint"}
"""Keys and sections that change no score, or whose effect shows in other keys."""


@dataclass(frozen=True)
class Group:
    task: str
    settings: dict[str, Any]
    runs: int
    failed: int
    scores: list[float]
    mean: float | None
    iqm: float | None
    ci_low: float | None
    ci_high: float | None
    repeats: int
    """Runs that repeat a seed's result. They are counted once."""


@dataclass(frozen=True)
class Problem:
    path: str
    reason: str


@dataclass(frozen=True)
class Report:
    groups: list[Group]
    problems: list[Problem]


@dataclass(frozen=True)
class _Run:
    settings: dict[str, Any]
    seed: int
    status: str
    score: float | None
    error: str | None


def summarize(paths: Iterable[Path]) -> Report:
    members: dict[str, list[_Run]] = defaultdict(list)
    problems = []
    for path in {run.resolve(): run for root in paths for run in directory.find_runs(root)}.values():
        if not path.exists():
            problems.append(Problem(str(path), "not started"))
            continue
        try:
            run = _read(path)
        except (BadInput, KeyError, TypeError, ValueError) as error:
            problems.append(
                Problem(str(path), f"unreadable: {error if isinstance(error, BadInput) else first_line(error)}")
            )
            continue
        if run.status != "finished":
            problems.append(
                Problem(str(path), f"failed: {run.error}" if run.status == "failed" else f"unfinished ({run.status})")
            )
        if run.status in ("finished", "failed"):
            members[_text(run.settings)].append(run)
    telling = _telling_keys([runs[0].settings for runs in members.values()])
    groups = [_group(runs, telling) for runs in members.values()]
    return Report(
        sorted(groups, key=lambda group: (group.task, group.failed > 0, group.iqm is None, -(group.iqm or 0))), problems
    )


def _read(path: Path) -> _Run:
    config, manifest = as_overrides(directory.read_config(path)), directory.read_manifest(path)
    settings = {key: value for key, value in config.items() if key.partition(".")[0] not in NEUTRAL}
    if settings.get("stop.score") is None:
        settings = {
            key: value for key, value in settings.items() if key not in ("eval.every", "eval.periodic_episodes")
        }
    settings |= {"task": _task_name(str(config["task"])), "task_source_hash": manifest["task_source_hash"]}
    settings |= {f"{key}_hash": digest for key, digest in dict(manifest["input_hashes"]).items()}
    score = None if manifest["score"] is None else float(manifest["score"])
    return _Run(settings, int(config["seed"]), manifest["status"], score, manifest["error"])


def _task_name(task: str) -> str:
    """The source's hash tells two files apart, so the way to a file does not matter."""
    return task.rpartition("/")[2] if ".py:" in task else task


def _text(value: Any) -> str:
    return json.dumps(value, sort_keys=True, default=str)


def _telling_keys(groups: list[dict[str, Any]]) -> dict[str, set[str]]:
    """For each task, the keys that differ among its groups. One that some algorithms merely lack does not count."""
    values: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    params = {key for settings in groups for key in settings if key.startswith("env.params.")}
    for settings in groups:
        for key, value in (dict.fromkeys(params) | settings).items():
            values[settings["task"]][key].add(_text(value))
    always = {"algo"} if len({settings.get("algo") for settings in groups}) > 1 else set()
    return {task: always | {key for key, seen in by_key.items() if len(seen) > 1} for task, by_key in values.items()}


def _group(runs: list[_Run], telling: dict[str, set[str]]) -> Group:
    settings = runs[0].settings
    finished = [run for run in runs if run.status == "finished"]
    distinct = sorted({(run.seed, run.score) for run in finished}, key=lambda pair: (pair[0], pair[1] or 0))
    scores = [score for _, score in distinct if score is not None]
    low, high = bootstrap_interval(scores) or (None, None)
    return Group(
        task=settings["task"],
        settings={key: value for key, value in settings.items() if key in telling[settings["task"]]},
        runs=len(distinct),
        failed=len(runs) - len(finished),
        scores=scores,
        mean=statistics.fmean(scores) if scores else None,
        iqm=float(interquartile_mean(scores)) if scores else None,
        ci_low=low,
        ci_high=high,
        repeats=len(finished) - len(distinct),
    )
