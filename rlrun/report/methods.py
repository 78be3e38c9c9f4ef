"""Methods across tasks, on normalised scores. Raw returns of different tasks are never averaged."""

import itertools
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np

from rlrun.report import statistics
from rlrun.report.groups import Group
from rlrun.report.statistics import Array, Interval, Tasks

AGGREGATES = {
    "iqm": statistics.pooled_interquartile_mean,
    "mean": statistics.mean_of_tasks,
    "median": statistics.median_of_tasks,
    "optimality_gap": statistics.optimality_gap,
}
THRESHOLDS = np.arange(51) / 50
MOST_FOR_ALL_PAIRS = 6
"""With more methods than this, each is compared only with the baseline or the best."""


@dataclass(frozen=True)
class Method:
    name: str
    tasks: list[str]
    runs: int
    failed: int
    marks: list[str]
    baseline: bool
    scores: Tasks  # Normalised. A method with failed runs has none.
    estimates: dict[str, tuple[float, Interval | None]]

    def row(self) -> dict[str, Any]:
        row = {"name": self.name, "tasks": self.tasks, "runs": self.runs, "failed": self.failed, "marks": self.marks}
        for name in AGGREGATES:
            value, interval = self.estimates.get(name, (None, None))
            row |= dict(zip((name, f"{name}_low", f"{name}_high"), (value, *(interval or (None, None))), strict=True))
        return row

    def profile(self) -> tuple[Array, tuple[Array, Array] | None]:
        def shares(tasks: Tasks) -> Array:
            return statistics.profile(tasks, THRESHOLDS)

        return shares(self.scores), statistics.stratified_interval(shares, self.scores)


@dataclass(frozen=True)
class Improvement:
    method: str
    over: str
    tasks: list[str]
    probability: float
    ci_low: float | None
    ci_high: float | None


@dataclass(frozen=True)
class Suite:
    """The methods that have runs on all of some tasks, best first."""

    tasks: list[str]
    methods: list[Method]
    improvements: list[Improvement]


def across_tasks(groups: list[Group], bounds: dict[str, tuple[float, ...]]) -> list[Suite]:
    """One suite for each set of two or more tasks that some method has."""
    found: dict[str, dict[str, Group]] = defaultdict(dict)
    for group in groups:
        for name in group.names.methods if group.task in bounds and (group.scores or group.failed) else ():
            found[name][group.task] = group
    suites = []
    for tasks in sorted({tuple(sorted(own)) for own in found.values() if len(own) > 1}, key=lambda t: (-len(t), t)):
        methods = [
            _method(name, [own[task] for task in tasks], bounds)
            for name, own in found.items()
            if own.keys() >= {*tasks}
        ]
        methods.sort(key=lambda method: (-method.estimates["iqm"][0] if method.scores else np.inf, method.name))
        suites.append(Suite(list(tasks), methods, _improvements([method for method in methods if method.scores])))
    return suites


def _normalised(group: Group, bounds: tuple[float, ...]) -> Array:
    """1 is at the better bound, which for a value error is the lower."""
    worse, better = bounds[:: group.sign]
    return (np.array(group.scores) - worse) / (better - worse)


def _method(name: str, groups: list[Group], bounds: dict[str, tuple[float, ...]]) -> Method:
    failed = sum(group.failed for group in groups)
    scores = [] if failed else [_normalised(group, bounds[group.task]) for group in groups]
    estimates = {
        key: (float(statistic(scores)), statistics.stratified_interval(statistic, scores))
        for key, statistic in (AGGREGATES.items() if scores else ())
    }
    marks = list(dict.fromkeys(mark for group in groups for mark in group.marks))
    tasks, runs = [group.task for group in groups], sum(group.runs for group in groups)
    return Method(name, tasks, runs, failed, marks, all(group.baseline for group in groups), scores, estimates)


def _improvements(methods: list[Method]) -> list[Improvement]:
    rivals = [method for method in methods if method.baseline] or methods[: len(methods) > MOST_FOR_ALL_PAIRS]
    pairs = [(method, rivals[0]) for method in methods if method is not rivals[0]] if rivals else None
    found = []
    for ours, theirs in itertools.combinations(methods, 2) if pairs is None else pairs:
        probability, interval = statistics.improvement(ours.scores, theirs.scores)
        found.append(Improvement(ours.name, theirs.name, ours.tasks, probability, *(interval or (None, None))))
    return found
