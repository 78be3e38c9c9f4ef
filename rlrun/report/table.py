"""A report for the terminal."""

import json
from typing import Any

from rich import box
from rich.console import Group as Stack
from rich.table import Table
from rich.text import Text

from rlrun.report.groups import Report


def plain(text: str, style: str = "") -> Text:
    """Users' words as text: neither rich's markup nor the terminal's escape codes take effect."""
    return Text("".join(char if char.isprintable() else repr(char)[1:-1] for char in text), style)


def label(settings: dict[str, Any]) -> str:
    return " ".join(
        f"{key}={value if isinstance(value, str) else json.dumps(value, separators=(',', ':'), default=str)}"
        for key, value in settings.items()
    )


def score_text(value: float | None) -> str:
    if value is None:
        return "-"
    return f"{value:,.1f}" if abs(value) >= 100 else f"{value:.4g}"


def render(report: Report) -> Stack:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for heading in "task", "settings":
        table.add_column(heading, overflow="fold")
    for heading in "runs", "failed", "mean", "IQM", "95% interval":
        table.add_column(heading, justify="right", no_wrap=True)
    for group in report.groups:
        interval = "-" if group.ci_low is None else f"{score_text(group.ci_low)} to {score_text(group.ci_high)}"
        counts = str(group.runs), Text(str(group.failed), "red" if group.failed else "")
        table.add_row(
            plain(group.task),
            plain(label(group.settings)),
            *counts,
            score_text(group.mean),
            score_text(group.iqm),
            interval,
        )
    notes = [plain(f"{problem.path}: {problem.reason}", "yellow") for problem in report.problems]
    if repeats := sum(group.repeats for group in report.groups):
        notes.insert(0, Text(f"Left out as repeats of a seed: {repeats}.", "dim"))
    return Stack(table, *notes)
