"""A report's tables, which the terminal, Markdown and HTML each draw in their own way."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from rlrun.report.comparison import Report
from rlrun.report.groups import Group
from rlrun.report.methods import AGGREGATES, Suite
from rlrun.report.text import count_text, interval_text, printable, score_text


@dataclass(frozen=True)
class Cell:
    text: str
    number: float | None = None  # To sort by.


@dataclass(frozen=True)
class Table:
    title: str
    headings: list[str]
    rows: list[list[Cell]]

    def is_numeric(self, column: int) -> bool:
        return all(row[column].number is not None or row[column].text in ("-", "baseline") for row in self.rows)


def _table(title: str, items: list[Any], columns: dict[str, Callable[[Any], Cell]]) -> Table:
    """A column with nothing to say is left out."""
    cells = {heading: list(map(cell, items)) for heading, cell in columns.items()}
    kept = {heading: own for heading, own in cells.items() if any(cell.text not in ("", "-") for cell in own)}
    return Table(printable(title), list(kept), list(map(list, zip(*kept.values(), strict=True))))


def _words(text: str) -> Cell:
    return Cell(printable(text))


def _count(value: float | None) -> Cell:
    return Cell(count_text(value), value)


def _whole(value: int | None) -> Cell:
    return Cell("-" if value is None else str(value), value)


def _score(value: float | None) -> Cell:
    return Cell(score_text(value), value)


def _interval(low: float | None, high: float | None) -> Cell:
    return Cell(interval_text(low, high), low)


def _estimate(value: float | None, interval: Any) -> Cell:
    spread = f" ({interval[0]:.3f} to {interval[1]:.3f})" if interval and interval[0] is not None else ""
    return Cell("-" if value is None else f"{value:.3f}{spread}", value)


def _difference(group: Group) -> Cell:
    if group.difference is None:
        return Cell("baseline" if group.baseline else "-")
    spread = "" if group.difference_low is None else f" ({interval_text(group.difference_low, group.difference_high)})"
    return Cell("+" * (group.difference > 0) + score_text(group.difference) + spread, group.difference)


def task_table(task: str, groups: list[Group]) -> Table:
    budgets, threshold = {group.steps for group in groups}, next((g.threshold for g in groups if g.scores), None)
    columns: dict[str, Callable[[Group], Cell]] = {
        "#": lambda group: _whole(group.rank),
        "name": lambda group: _words(group.name),
        "runs": lambda group: _whole(group.runs),
        "failed": lambda group: _whole(group.failed or None),
        "mean": lambda group: _score(group.mean),
        "IQM": lambda group: _score(group.iqm),
        "95% interval": lambda group: _interval(group.ci_low, group.ci_high),
        "difference": _difference,
        "budget": lambda group: Cell(f"{group.steps:,}", group.steps) if len(budgets) > 1 else Cell(""),
        "solved": lambda group: _whole(group.reached),
        "at step": lambda group: _count(group.steps_to_threshold),
        "at second": lambda group: _count(group.seconds_to_threshold),
        "steps/s": lambda group: _count(group.steps_per_second),
        "marks": lambda group: _words(", ".join(group.marks)),
    }
    stops = {run.settings.get("stop.episodes") for group in groups for run in group.given}
    facts = [f"{episodes:,} episodes" for episodes in stops if episodes and len(stops) == 1]
    facts = facts or [f"{steps:,} steps" for steps in budgets if len(budgets) == 1]
    facts += ["value error (lower is better)"] * (groups[0].sign < 0)
    facts += [] if threshold is None else [f"solved at {threshold:g}"]
    return _table(", ".join([task, *facts]), groups, columns)


def suite_tables(suite: Suite, bounds: dict[str, tuple[float, ...]]) -> Iterator[Table]:
    columns: dict[str, Callable[[Any], Cell]] = {
        "method": lambda method: _words(method.name),
        "runs": lambda method: _whole(method.runs),
        "failed": lambda method: _whole(method.failed or None),
    }
    for name in AGGREGATES:
        heading = "IQM" if name == "iqm" else name.replace("_", " ")
        columns[heading] = lambda method, name=name: _estimate(*method.estimates.get(name, (None, None)))  # type: ignore[misc]
    columns["marks"] = lambda method: _words(", ".join(method.marks))
    scales = ", ".join(f"{task} ({bounds[task][0]:g} to {bounds[task][1]:g})" for task in suite.tasks)
    yield _table(f"Normalised scores on {scales}", suite.methods, columns)
    if suite.improvements:
        columns = {
            "method": lambda each: _words(each.method),
            "over": lambda each: _words(each.over),
            "probability": lambda each: _estimate(each.probability, (each.ci_low, each.ci_high)),
        }
        yield _table("Probability of improvement", suite.improvements, columns)


def all_tables(report: Report) -> list[Table]:
    tables = [task_table(task, groups) for task, groups in report.tasks.items()]
    return tables + [table for suite in report.suites for table in suite_tables(suite, report.bounds)]
