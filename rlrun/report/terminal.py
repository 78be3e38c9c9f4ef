"""A report for the terminal."""

from collections.abc import Iterator

import numpy as np
from rich import box
from rich.console import Console, RenderableType
from rich.table import Table as Grid
from rich.text import Text

from rlrun.report.comparison import Report
from rlrun.report.curves import Chart
from rlrun.report.tables import Table, suite_tables, task_table
from rlrun.report.text import count_text, plain, score_text

WIDTH, HEIGHT, MARGIN = 66, 11, 9
LEAST_NAME = 16
SYMBOLS, ASCII_SYMBOLS = "●○■□▲△◆◇×+", "*o#=^v%@x+"
"""Curves differ by symbol too, for when there is no colour."""
COLOURS = "blue", "yellow", "green", "red", "magenta", "cyan"


def render(report: Report, console: Console) -> Iterator[RenderableType]:
    charts = report.charts()
    for task, groups in report.tasks.items():
        yield from _table(task_table(task, groups), console)
        for chart in (panel for each in charts if each.task == task for panel in each.panels()):
            yield from [plain(chart.task, "bold")] * (chart.task != task)
            yield from _chart(chart, console, report.y_range(task, chart.y))
    for suite in report.suites:
        for table in suite_tables(suite, report.bounds):
            yield from _table(table, console)
    yield from (plain(note, "dim") for note in report.notes())
    yield from (plain(f"{problem.path}: {problem.reason}", "yellow") for problem in report.problems)


def _table(table: Table, console: Console) -> Iterator[RenderableType]:
    """On a narrow screen it is continued below, since squeezing would cut numbers short."""
    widths = [2 + max(len(title), *(len(row[i].text) for row in table.rows)) for i, title in enumerate(table.headings)]
    key = next(column for column, heading in enumerate(table.headings) if heading != "#")
    widths[key] = min(widths[key], max(LEAST_NAME, console.width - max(widths[key + 1 :]) - sum(widths[:key])))
    pages = [list(range(key + 1))]
    for column in range(key + 1, len(widths)):
        if sum(widths[each] for each in (*pages[-1], column)) - 2 > console.width:
            pages.append([key])
        pages[-1].append(column)
    yield plain(table.title, "bold")
    for page in pages:
        grid = Grid(box=box.SIMPLE_HEAD, show_edge=False, padding=(0, 1, 0, 0), pad_edge=False, header_style="dim")
        for column in page:
            side = "right" if table.is_numeric(column) else "left"
            grid.add_column(table.headings[column], justify=side, overflow="fold", width=widths[column] - 2)  # type: ignore[arg-type]
        for row in table.rows:
            grid.add_row(*(Text(row[column].text) for column in page))
        yield from (grid, "")


def _chart(chart: Chart, console: Console, y_range: tuple[float, ...] | None) -> Iterator[RenderableType]:
    symbols, (side, corner, floor) = (ASCII_SYMBOLS, "|+-") if console.options.ascii_only else (SYMBOLS, "│└─")
    curves, width = chart.curves[: len(symbols)], max(10, min(WIDTH, console.width - MARGIN - 3))
    values, (left, right) = np.concatenate([curve.y for curve in curves]), chart.points[[0, -1]]
    low, high = y_range or ((values.min(), values.max()) if np.ptp(values) else (values[0] - 1, values[0] + 1))
    scale = np.log if chart.is_logarithmic else np.asarray
    marks = [(symbols[index], COLOURS[index % len(COLOURS)]) for index in range(len(curves))]
    canvas = [[(" ", "")] * width for _ in range(HEIGHT)]
    for curve, mark in reversed(list(zip(curves, marks, strict=True))):
        places = (scale(curve.x) - scale(left)) / (scale(right) - scale(left) or 1) * (width - 1)
        columns = np.arange(round(places[0]), round(places[-1]) + 1)
        rows = np.rint((high - np.interp(columns, places, curve.y)) / (high - low) * (HEIGHT - 1))
        shown = (rows >= 0) & (rows < HEIGHT)
        for column, row in zip(columns[shown].astype(int), rows[shown].astype(int), strict=True):
            canvas[row][column] = mark
    yield plain(" " * (MARGIN + 2) + chart.y_title, "dim")
    for row, cells in enumerate(canvas):
        tick = score_text(high - (high - low) * row / (HEIGHT - 1)) if row % (HEIGHT // 2) == 0 else ""
        line = Text.assemble((f"{tick:>{MARGIN}.{MARGIN}} {side}", "dim"), *cells)
        line.rstrip()
        yield line
    first, last = (chart.ticks[0], chart.ticks[-1]) if chart.ticks else (count_text(left), count_text(right))
    yield Text(" " * (MARGIN + 1) + corner + floor * width, "dim")
    yield plain(" " * (MARGIN + 2) + first + chart.x.center(width - len(first) - len(last)) + last, "dim")
    for curve, mark in zip(curves, marks, strict=True):
        if curve.name:
            yield Text.assemble(" " * (MARGIN + 2), mark, " ", plain(curve.name))
    yield ""
