"""Gathers runs into groups that differ only by seed, and scores each."""

import math
import statistics
from collections import defaultdict
from dataclasses import dataclass, field, fields, replace
from typing import Any

import numpy as np

from rlrun.errors import BadInput, suggest
from rlrun.keys import SAME, Values
from rlrun.report.naming import Names, name_groups
from rlrun.report.statistics import (
    LEAST_TO_TRUST,
    bootstrap_interval,
    difference_interval,
    interquartile_mean,
)
from rlrun.report.stored import VALUE_ERROR, StoredRun, as_text
from rlrun.report.text import label

MARKS = {
    "failures": "Some runs failed, so the group is not ranked: its figures are of the survivors alone.",
    "budget": "The groups on this task have different budgets of steps.",
    "few runs": f"With under {LEAST_TO_TRUST} runs, an interval is narrower than it should be.",
    "mixed": "The runs differ in more than their seeds.",
}


@dataclass(eq=False)
class Group:
    task: str
    name: str
    settings: Values
    runs: int
    failed: int
    repeats: int
    """Runs of a seed that has been counted."""
    steps: int
    score_is: str
    scores: list[float]
    mean: float | None
    iqm: float | None
    ci_low: float | None
    ci_high: float | None
    steps_per_second: float | None
    rank: int | None = None
    marks: list[str] = field(default_factory=list)
    threshold: float | None = None
    reached: int | None = None
    steps_to_threshold: float | None = None
    seconds_to_threshold: float | None = None
    baseline: bool = False
    difference: float | None = None
    difference_low: float | None = None
    difference_high: float | None = None
    # The rest is for other parts of the report.
    names: Names = field(kw_only=True)
    members: list[StoredRun] = field(kw_only=True)
    """The finished runs, one for each seed."""
    given: list[StoredRun] = field(kw_only=True)
    """With the failed and the repeated ones."""

    @property
    def sign(self) -> int:
        """Of a change in score that is for the better."""
        return -1 if self.score_is == VALUE_ERROR else 1

    def row(self) -> dict[str, Any]:
        return {each.name: getattr(self, each.name) for each in fields(self) if not each.kw_only}


def gather(runs: list[StoredRun], by: list[str]) -> list[Group]:
    """Ranked within each task. With keys in `by`, a group is all the runs of a task that agree on those."""
    members: dict[str, list[StoredRun]] = defaultdict(list)
    for run in runs:
        pooled = [run.settings["task"], run.settings["task_source_hash"], run.score_is, _values(run, by)]
        members[as_text(pooled) if by else run.identity].append(run)
    gathered = list(members.values())
    names = _name_by(gathered, by) if by else name_groups(gathered)
    groups, by_task = list(map(_group, gathered, names)), defaultdict(list)
    played = {group.task for group in groups if group.score_is != VALUE_ERROR}
    for group in groups:
        # Errors and returns are never ranked together.
        task = f"{group.task} (value error)" if group.score_is == VALUE_ERROR and group.task in played else group.task
        by_task[task].append(replace(group, task=task))
    return [group for task in sorted(by_task) for group in _ranked(by_task[task])]


def _lookup(run: StoredRun) -> Values:
    features = run.manifest.get("features")
    known = {key: run.config.get(key) for key in ("seed", "experiment", "variant", "tuned")}
    return (features if isinstance(features, dict) else {}) | known | run.settings


def _values(run: StoredRun, keys: list[str]) -> Values:
    return {key: _lookup(run).get(key) for key in keys}


def _name_by(gathered: list[list[StoredRun]], by: list[str]) -> list[Names]:
    known = {key for runs in gathered for run in runs for key in _lookup(run)}
    for key in set(by) - known if gathered else ():
        raise BadInput(f"--by {key}: no run has that setting or feature. {suggest(key, known)}")
    sources = {(runs[0].settings["task"], runs[0].settings["task_source_hash"]) for runs in gathered}
    keys = [*by, "task_source_hash"] if len(sources) > len(dict(sources)) else by
    named = [(runs[0].settings["task"], _values(runs[0], keys)) for runs in gathered]
    return [Names(task, values, values, [label(values)]) for task, values in named]


def _group(runs: list[StoredRun], names: Names) -> Group:
    """Of the runs of one seed, the first that finished counts. Choosing by score would bias the group."""
    counted: list[StoredRun] = []
    seen: set[tuple[int, str]] = set()
    for run in sorted(runs, key=lambda run: (run.seed, not run.finished, str(run.manifest.get("started")))):
        # With --by, runs whose settings differ can still have learned the same weights.
        keys = {
            (run.seed, run.identity),
            (run.seed, str((run.finished and run.manifest.get("fingerprint")) or run.identity)),
        }
        counted += [] if keys & seen else [run]
        seen |= keys
    finished = [run for run in counted if run.finished]
    scores = [run.score for run in finished if run.score is not None]
    speeds = [run.steps / run.seconds for run in finished if run.seconds > 0]
    low, high = bootstrap_interval(scores) or (None, None)
    marks = {
        "failures": len(finished) < len(counted),
        "few runs": low is not None and len(scores) < LEAST_TO_TRUST,
        "mixed": len({run.identity for run in counted}) > 1,
    }
    return Group(
        task=names.task,
        name=SAME.join(names.methods),
        settings=names.settings,
        runs=len(finished),
        failed=len(counted) - len(finished),
        repeats=len(runs) - len(counted),
        steps=max(run.settings["steps"] for run in runs),
        score_is=(finished or runs)[0].score_is,
        scores=scores,
        mean=statistics.fmean(scores) if scores else None,
        iqm=float(interquartile_mean(scores)) if scores else None,
        ci_low=low,
        ci_high=high,
        steps_per_second=statistics.median(speeds) if speeds else None,
        marks=[mark for mark, holds in marks.items() if holds],
        names=names,
        members=finished,
        given=sorted(runs, key=lambda run: run.seed),
    )


def _ranked(groups: list[Group]) -> list[Group]:
    """Equal scores share a rank. Groups without one come last, by name."""
    scores = np.sort([group.sign * group.iqm for group in groups if group.iqm is not None and not group.failed])
    budgets = {run.settings["steps"] for group in groups for run in group.members}
    for group in groups:
        if group.iqm is not None and not group.failed:
            group.rank = 1 + len(scores) - int(scores.searchsorted(group.sign * group.iqm, "right"))
        group.marks += ["budget"] * (len(budgets) > 1)
    return sorted(groups, key=lambda group: (group.rank or math.inf, group.name))


def time_to_reach(group: Group, threshold: float) -> None:
    """Medians over the runs, of the first evaluation that is as good. A run that never gets there counts as longest."""
    steps, seconds = [math.inf] * group.failed, [math.inf] * group.failed
    for run in group.members:
        at, scores = run.evaluations
        first = at[group.sign * scores >= group.sign * threshold][:1]
        steps.append(float(first[0]) if len(first) else math.inf)
        seconds.append(float(run.seconds_at(first)[0]) if len(first) else math.inf)
    group.threshold, group.reached = threshold, sum(map(math.isfinite, steps))
    if math.isfinite(median := statistics.median(steps)):
        group.steps_to_threshold, group.seconds_to_threshold = median, statistics.median(seconds)


def compare_with(name: str, groups: list[Group]) -> None:
    """The baseline goes by its name, or by any of the settings in it that single it out, or by one's bare value."""
    by_task: dict[str, list[Group]] = defaultdict(list)
    for group in groups:
        by_task[group.task].append(group)
    for task, rivals in by_task.items():
        exact = [group for group in rivals if name in (group.name, *group.names.methods)]
        matches = exact or [group for group in rivals if {*name.split()} <= _words(group) or name in _words(group)]
        if len(matches) > 1:
            raise BadInput(
                f"--baseline {name} fits several groups on {task}: {'; '.join(each.name for each in matches)}."
            )
        for baseline in matches:
            baseline.baseline = True
            for group in rivals:
                if group is not baseline and group.rank and baseline.rank:
                    group.difference = float(interquartile_mean(group.scores) - interquartile_mean(baseline.scores))
                    interval = difference_interval(group.scores, baseline.scores)
                    group.difference_low, group.difference_high = interval or (None, None)
    if not any(group.baseline for group in groups):
        raise BadInput(f"--baseline {name} is not a group's name. {suggest(name, {group.name for group in groups})}")


def _words(group: Group) -> set[str]:
    pairs = {label({key: value}) for key, value in group.settings.items()} | {*group.name.split()}
    variants = {variant for run in group.members for variant in run.variants}
    return pairs | variants | {pair.partition("=")[2] for pair in pairs}
