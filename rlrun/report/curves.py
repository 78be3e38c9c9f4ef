"""Learning curves: the interquartile mean over a group's runs, at points that they share."""

from collections import defaultdict
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rlrun.report.groups import Group
from rlrun.report.statistics import Array, bootstrap_interval, interquartile_mean, mean_interval
from rlrun.report.stored import EVALUATION, RATING, VALUE_ERROR, Series, StoredRun, as_text, matching
from rlrun.report.text import label

AXES = "step", "seconds", "episode"
MOST_POINTS = 200
TRAINING_RETURN = "episode_return"
MEAN = "mean:"
"""Before a column's name, it asks for the mean over runs, which textbooks plot."""


@dataclass(frozen=True)
class Curve:
    name: str
    x: Array
    y: Array
    band: tuple[Array, Array] | None
    column: str | None = None  # If the chart has several.


@dataclass(frozen=True)
class Chart:
    task: str
    x: str
    y: str
    curves: list[Curve]
    ticks: list[str] | None = None  # For a setting whose values are not numbers, and stand at 0, 1, ...

    @property
    def points(self) -> Array:
        return np.unique(np.concatenate([curve.x for curve in self.curves]))

    @property
    def is_logarithmic(self) -> bool:
        return self.x not in AXES and 0 < 10 * self.points[0] <= self.points[-1]

    @property
    def y_title(self) -> str:
        titles = {EVALUATION: "return in evaluation", TRAINING_RETURN: "return in training", VALUE_ERROR: "value error"}
        titles[RATING], column = "Elo rating in self-play", self.y.removeprefix(MEAN)
        return "mean " * (column != self.y) + titles.get(column, column)

    def panels(self) -> list["Chart"]:
        """Itself, or if it is of several columns, a chart of those for each group."""
        if not self.curves[0].column:
            return [self]
        own = defaultdict(list)
        for curve in self.curves:
            own[curve.name].append(replace(curve, name=curve.column or ""))
        return [replace(self, task=f"{self.task}, {name}", curves=curves) for name, curves in own.items()]


def learning_chart(groups: list[Group], x: str, y: str | None) -> Chart:
    """Of one task. Without `y` it shows evaluations if every run has several, and else the training episodes."""
    evaluated = all(len(run.evaluations[0]) > 2 for group in groups for run in group.members)
    if groups[0].score_is == VALUE_ERROR:
        y = {None: VALUE_ERROR, EVALUATION: VALUE_ERROR, MEAN + EVALUATION: MEAN + VALUE_ERROR}.get(y, y)
    y = y or (EVALUATION if evaluated and x != "episode" else TRAINING_RETURN)
    pattern, curves = y.removeprefix(MEAN), []
    for group in groups:
        known = dict.fromkeys(name for run in group.members for name in (EVALUATION, *run.metrics, *run.episodes))
        for column in matching(pattern, known):
            if series := [each for run in group.members if len((each := _series(run, x, column))[0])]:
                points, values = aligned(series)
                middle = interquartile_mean(values) if pattern == y else values.mean(axis=-1)
                band = bootstrap_interval(values) if pattern == y else mean_interval(values)
                name = group.name + " (survivors)" * bool(group.failed)
                curves.append(Curve(name, points, middle, band, None if column == pattern else column))
    return Chart(groups[0].task, x, y, curves)


def _series(run: StoredRun, x: str, y: str) -> Series:
    if y in run.episodes:
        return np.arange(1, len(run.episodes[y]) + 1), run.episodes[y].astype(float)
    if y == EVALUATION:
        steps, values = run.evaluations
    elif y in run.metrics:
        known = np.isfinite(run.metrics[y])
        steps, values = run.metrics["step"][known], run.metrics[y][known]
    else:
        return np.zeros(0), np.zeros(0)
    if x == "episode" and len(steps):
        return np.interp(steps, run.metrics["step"], run.metrics["episodes"]), values
    return (run.seconds_at(steps) if x == "seconds" else steps), values


def aligned(series: list[Series]) -> tuple[Array, Array]:
    """Points, and each run's value at each. A run that has ended keeps its last value, so that none drops out."""
    first, last = max(x[0] for x, _ in series), max(x[-1] for x, _ in series)
    points = np.unique(np.concatenate([x[x >= first] for x, _ in series]))
    if len(points) > MOST_POINTS:
        points = np.linspace(first, last, MOST_POINTS)
    return points, np.stack([np.interp(points, *_thinned(x, y, first, last)) for x, y in series], axis=-1)


def _thinned(x: Array, y: Array, first: float, last: float) -> Series:
    """Rows that are closer together than the points become their mean, or most of them would be ignored."""
    if len(x) <= MOST_POINTS or first == last:
        return x, y
    _, bins, counts = np.unique(np.rint((x - first) / (last - first) * (MOST_POINTS - 1)), False, True, True)
    return np.bincount(bins, x) / counts, np.bincount(bins, y) / counts


def swept_keys(groups: list[Group]) -> list[str]:
    """The keys for which some groups differ in that alone."""
    keys = dict.fromkeys(key for group in groups for key in group.names.chosen)
    return [key for key in keys if any(len(line) > 1 for line in _lines(groups, key).values())]


def _lines(groups: list[Group], key: str) -> dict[str, list[Group]]:
    lines = defaultdict(list)
    for group in groups:
        if group.rank and key in group.settings:
            lines[label({other: value for other, value in group.names.chosen.items() if other != key})].append(group)
    return lines


def effect_chart(groups: list[Group], key: str) -> Chart:
    """Scores against one setting, with a line for each combination of the others. Nothing is pooled."""
    lines = _lines(groups, key)
    lines = {name: line for name, line in lines.items() if len(line) > 1} or lines
    values = {as_text(group.settings[key]): group.settings[key] for line in lines.values() for group in line}
    numeric = all(type(value) in (int, float) for value in values.values())
    places = values if numeric else {text: place for place, text in enumerate(sorted(values))}
    curves = []
    for name, line in lines.items():
        points = [(places[as_text(g.settings[key])], g.iqm, g.ci_low, g.ci_high) for g in line]
        x, y, low, high = np.array(sorted(points, key=lambda point: point[0]), float).T
        curves.append(Curve(name or "otherwise default" * (len(lines) > 1), x, y, (low, high)))
    ticks = None if numeric else [label({"": values[text]})[1:] for text in places]
    return Chart(groups[0].task, key, VALUE_ERROR if groups[0].score_is == VALUE_ERROR else "score", curves, ticks)


def rows_of(chart: Chart) -> list[dict[str, Any]]:
    rows = []
    for curve in chart.curves:
        low, high = curve.band or (np.full(len(curve.x), np.nan),) * 2
        xs = [chart.ticks[int(x)] for x in curve.x] if chart.ticks else curve.x
        for point in zip(xs, curve.y, low, high, strict=True):
            values = dict(zip(("x", "iqm", "ci_low", "ci_high"), point, strict=True))
            rows.append({"task": chart.task, "name": curve.name, "y": curve.column or chart.y, **values})
    return rows
