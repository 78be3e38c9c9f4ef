"""All that a report says, worked out once for every way of showing it."""

import functools
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from rlrun.errors import BadInput, suggest
from rlrun.keys import as_overrides
from rlrun.report import curves, methods
from rlrun.report.curves import AXES, MEAN, TRAINING_RETURN, Chart
from rlrun.report.groups import MARKS, Group, compare_with, gather, time_to_reach
from rlrun.report.scales import SCALES, by_task
from rlrun.report.stored import EVALUATION, RATING, matching, read_runs
from rlrun.runs.tables import column_names

if TYPE_CHECKING:
    import pandas as pd

MOST_CURVES = 10


@dataclass(frozen=True)
class Options:
    by: Sequence[str] = ()
    baseline: str | None = None
    x: str = "step"
    y: str | None = None
    thresholds: Sequence[str] = ()
    bounds: Sequence[str] = ()
    y_ranges: Sequence[str] = ()

    @property
    def column(self) -> str:
        return (self.y or TRAINING_RETURN).removeprefix(MEAN)

    @property
    def tables(self) -> list[str]:
        """Those that `y` can be a column of."""
        return ["metrics", "episodes"] if self.x == "episode" else ["metrics"]


class Report:
    def __init__(self, paths: list[Path], options: Options) -> None:
        for path in paths:
            if not path.is_dir():
                raise BadInput(f"There is no folder {path}.")
        found, self.problems = read_runs(paths, {table: [options.column] for table in options.tables})
        if not (found or self.problems):
            raise BadInput(f"There are no runs in {', '.join(map(str, paths))}. Make one with rlrun train.")
        self.runs = [run for run in found if run.config.get("trial") is None] or found
        self.options, self.trials = options, len(found) - len(self.runs)
        self.groups = gather(self.runs, list(options.by))
        self.tasks: dict[str, list[Group]] = {}
        for group in self.groups:
            self.tasks.setdefault(group.task, []).append(group)
        self._check_axes()

        known = {task: SCALES[task] for task, groups in self.tasks.items() if task in SCALES and groups[0].sign > 0}
        self.y_ranges = by_task("--ylim", list(options.y_ranges), "LOW:HIGH", set(self.tasks))
        thresholds = by_task("--threshold", list(options.thresholds), "SCORE", set(self.tasks))
        for group in self.groups:
            if group.task in thresholds:
                time_to_reach(group, thresholds[group.task][0])
            elif group.task in known and group.scores:
                time_to_reach(group, known[group.task].solved)
        if options.baseline is not None:
            compare_with(options.baseline, self.groups)
        self.bounds: dict[str, tuple[float, ...]] = {task: (scale.low, scale.high) for task, scale in known.items()}
        self.bounds |= by_task("--bounds", list(options.bounds), "LOW:HIGH", set(self.tasks))
        self.suites = methods.across_tasks(self.groups, self.bounds)

    def _check_axes(self) -> None:
        x, y = self.options.x, self.options.y
        if x not in AXES and x not in (keys := {key for group in self.groups for key in group.settings}):
            raise BadInput(f"--x {x} is not an axis or a setting that differs. {suggest(x, {*AXES, *keys})}")
        if y and x not in AXES:
            raise BadInput(f"--x {x} shows scores, so leave --y out.")
        if y and self.options.column != EVALUATION:
            tables = self.options.tables
            runs = [group.members[0] for group in self.groups if group.members]
            names = {EVALUATION}.union(*(column_names(run.path, table) for run in runs for table in tables)) - {
                "run_id"
            }
            if not matching(self.options.column, names):
                raise BadInput(f"--y {y} is not a column. {suggest(y, names)}")

    def charts(self, x: str | None = None, most: int | None = MOST_CURVES) -> list[Chart]:
        """One for each task, of its best groups and its baseline. Self-play has a second, of the rating."""
        x, charts = x or self.options.x, []
        for groups in self.tasks.values():
            if x in AXES:
                best = sorted(groups, key=lambda group: not group.baseline)[:most]
                shown, columns = [g for g in groups if g in best], [y] if (y := self.options.y) else [None, RATING]
                charts += [curves.learning_chart(shown, x, column) for column in columns]
            else:
                charts.append(curves.effect_chart(groups, x))
        return [chart for chart in charts if chart.curves]

    def y_range(self, task: str, y: str) -> tuple[float, ...] | None:
        """`--ylim` is for the curves that were asked for, not the rating beside them."""
        return None if y == RATING and not self.options.y else self.y_ranges.get(task)

    def effects(self) -> list[Chart]:
        return [curves.effect_chart(groups, key) for groups in self.tasks.values() for key in curves.swept_keys(groups)]

    def notes(self) -> list[str]:
        notes = [f"{mark}: {text}" for mark, text in MARKS.items() if any(mark in g.marks for g in self.groups)]
        if repeats := sum(group.repeats for group in self.groups):
            notes.append(f"Left out as repeats of a seed: {repeats}.")
        if self.trials:
            notes.append(f"Left out as trials of rlrun tune: {self.trials}. Name their folder alone to see them.")
        elif any(run.config.get("trial") is not None for run in self.runs):
            notes.append("These are trials of rlrun tune, so the best of them looks better than it is.")
        if len(self.tasks) > 1 and (unknown := [task for task in self.tasks if task not in self.bounds]):
            notes.append(f"Not compared across tasks, without --bounds TASK=LOW:HIGH: {', '.join(unknown)}.")
        compared = {(task, method.name) for suite in self.suites for method in suite.methods for task in method.tasks}
        alone = [g for g in self.groups if g.task in self.bounds and (g.task, g.names.methods[0]) not in compared]
        if alone and len(self.tasks) > 1:
            names = "; ".join(f"{group.name} on {group.task}" for group in alone[:MOST_CURVES])
            names += " and more" * (len(alone) > MOST_CURVES)
            notes.append(f"Not compared across tasks, since no other has the method: {names}.")
        if self.options.baseline is not None:
            lacking = [task for task, groups in self.tasks.items() if not any(g.baseline and g.rank for g in groups)]
            notes += [f"The baseline is missing, or has failed runs, on: {', '.join(lacking)}."] * bool(lacking)
        if any(len(groups) > MOST_CURVES for groups in self.tasks.values()):
            notes.append(f"Pictures show the best {MOST_CURVES} groups of a task.")
        return notes

    def to_json(self) -> dict[str, Any]:
        """The keys after the first two are there only if they hold something."""
        more = {
            "methods": [method.row() for suite in self.suites for method in suite.methods],
            "improvements": [asdict(each) for suite in self.suites for each in suite.improvements],
            "bounds": self.bounds if self.suites else None,
            "trials": self.trials,
        }
        always = {"groups": [group.row() for group in self.groups], "problems": list(map(asdict, self.problems))}
        return always | {key: value for key, value in more.items() if value}


class Comparison:
    """A report's statistics, as pandas DataFrames."""

    def __init__(self, report: Report) -> None:
        self._report, self.bounds, self.notes = report, report.bounds, report.notes()

    @functools.cached_property
    def groups(self) -> "pd.DataFrame":
        return _frame([group.row() for group in self._report.groups])

    @functools.cached_property
    def runs(self) -> "pd.DataFrame":
        """Those that the scores are of, with their settings."""
        return _frame(
            [
                {"name": group.name, "path": str(run.path), "run_id": run.manifest.get("run_id"), "score": run.score}
                | {"seconds": run.seconds, **as_overrides(run.config), "task": group.task}
                for group in self._report.groups
                for run in group.members
            ]
        )

    @functools.cached_property
    def problems(self) -> "pd.DataFrame":
        return _frame(list(map(asdict, self._report.problems)), ["path", "reason"])

    @functools.cached_property
    def curves(self) -> "pd.DataFrame":
        return _frame([row for chart in self._report.charts(most=None) for row in curves.rows_of(chart)])

    @functools.cached_property
    def methods(self) -> "pd.DataFrame":
        return _frame(self._report.to_json().get("methods", []))

    @functools.cached_property
    def improvements(self) -> "pd.DataFrame":
        return _frame(self._report.to_json().get("improvements", []))

    @functools.cached_property
    def profiles(self) -> "pd.DataFrame":
        rows = []
        for method in (method for suite in self._report.suites for method in suite.methods if method.scores):
            shares, band = method.profile()
            for point in zip(methods.THRESHOLDS, shares, *(band or (np.nan * shares,) * 2), strict=True):
                rows.append([method.name, method.tasks, *point])
        return _frame(rows, ["name", "tasks", "threshold", "share", "ci_low", "ci_high"])


def _frame(rows: list[Any], columns: list[str] | None = None) -> "pd.DataFrame":
    import pandas as pd

    return pd.DataFrame(rows, columns=columns)
