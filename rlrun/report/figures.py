"""A report's pictures, drawn with Matplotlib."""

import contextlib
import functools
import io
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import matplotlib
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter

from rlrun.report.comparison import MOST_CURVES, Report
from rlrun.report.curves import AXES, Chart
from rlrun.report.methods import THRESHOLDS, Suite
from rlrun.report.text import count_text, printable

PALETTE = "#0072b2 #e69f00 #009e73 #cc79a7 #d55e00 #56b4e9 #555555 #882255 #999933 #332288".split()  # noqa: SIM905
"""Mostly Okabe and Ito's, which colour-blind readers can tell apart."""
STYLE: Any = {
    "text.parse_math": False,  # A $ in a name stays a $.
    "text.usetex": False,
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "grid.alpha": 0.25,
    "legend.frameon": False,
    "pdf.fonttype": 42,  # Conferences refuse Type 3 fonts.
    "svg.hashsalt": "rlrun",
    "savefig.dpi": 200,
}
PANEL_WIDTH, PANEL_HEIGHT, COLUMNS = 4.4, 3.0, 3
MOST_PANELS, LONGEST_NAME = 36, 70

Panel = Callable[[Any], None]
Estimate = tuple[str, float, float | None, float | None]


def _short(name: str) -> str:
    name = printable(name)
    return name if len(name) <= LONGEST_NAME else f"{name[: LONGEST_NAME // 2]}…{name[-LONGEST_NAME // 2 :]}"


class Artist:
    """Gives each name one colour in all of a report's pictures, as far as the colours go round."""

    def __init__(self, report: Report) -> None:
        self.report = report
        self.order = {name: index for index, name in enumerate(sorted({group.name for group in report.groups}))}

    def _colours(self, names: list[str]) -> list[str]:
        known = len(self.order) <= len(PALETTE) and all(name in self.order for name in names)
        return [PALETTE[(self.order[name] if known else index) % len(PALETTE)] for index, name in enumerate(names)]

    def curves(self, x: str | None = None) -> list[Panel]:
        return self._panels(self.report.charts(x))

    def effects(self) -> list[Panel]:
        return self._panels(self.report.effects())

    def _panels(self, charts: list[Chart]) -> list[Panel]:
        return [
            functools.partial(self._chart, chart=panel, y_range=self.report.y_range(chart.task, chart.y))
            for chart in charts
            for panel in chart.panels()
        ]

    def intervals(self) -> list[Panel]:
        panels = [
            self._estimates(
                task,
                "interquartile mean" + " of the value error" * (groups[0].sign < 0),
                [(g.name, g.iqm or 0, g.ci_low, g.ci_high) for g in groups if g.rank],
            )
            for task, groups in self.report.tasks.items()
        ]
        for suite in self.report.suites:
            found = [(method.name, *method.estimates["iqm"]) for method in suite.methods if method.scores]
            rows: list[Any] = [(name, value, *(interval or (None, None))) for name, value, interval in found]
            panels.append(self._estimates(_title(suite), "normalised interquartile mean", rows))
        return [panel for panel in panels if panel]

    def improvements(self) -> list[Panel]:
        panels = []
        for suite in self.report.suites:
            rows = [(f"{i.method} over {i.over}", i.probability, i.ci_low, i.ci_high) for i in suite.improvements]
            panels.append(self._estimates(_title(suite), "probability of improvement", rows, even=0.5))
        return [panel for panel in panels if panel]

    def profiles(self) -> list[Panel]:
        suites = [suite for suite in self.report.suites if suite.methods[0].scores]
        return [lambda axes, suite=suite: self._profile(axes, suite) for suite in suites]  # type: ignore[misc]

    def _lines(self, axes: Any, lines: list[tuple[str, Any, Any, Any]], marker: str = "") -> None:
        handles, names = [], [name for name, *_ in lines]
        for (_, x, y, band), colour in zip(lines, self._colours(names), strict=True):
            handles += axes.plot(x, y, color=colour, linewidth=1.5, marker=marker or "o" * (len(x) == 1), markersize=4)
            if band and marker:
                axes.vlines(x, *band, color=colour, alpha=0.4, linewidth=3)
            elif band:
                axes.fill_between(x, *band, color=colour, alpha=0.16, linewidth=0)
        if not any(names):
            return
        columns = 1 if max(map(len, names)) > 24 else 2
        axes.legend(
            handles, map(_short, names), loc="upper center", bbox_to_anchor=(0.5, -0.2), ncols=columns, fontsize=8
        )

    def _chart(self, axes: Any, chart: Chart, y_range: tuple[float, ...] | None) -> None:
        curves, swept = chart.curves[:MOST_CURVES], chart.x not in AXES
        self._lines(axes, [(curve.name, curve.x, curve.y, curve.band) for curve in curves], "o" * swept)
        axes.set(title=_short(chart.task), xlabel=_short(chart.x), ylabel=_short(chart.y_title), ylim=y_range)
        if chart.ticks:
            axes.set_xticks(range(len(chart.ticks)), map(_short, chart.ticks))
            return
        if chart.is_logarithmic:
            axes.set_xscale("log")
            axes.minorticks_off()
        if swept and len(chart.points) <= MOST_CURVES:
            axes.set_xticks(chart.points)
        axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: count_text(value)))

    def _profile(self, axes: Any, suite: Suite) -> None:
        methods = [method for method in suite.methods if method.scores][:MOST_CURVES]
        self._lines(axes, [(method.name, THRESHOLDS, *method.profile()) for method in methods])
        axes.set(title=_title(suite), xlabel="normalised score", ylabel="share of runs above it", ylim=(-0.02, 1.02))

    def _estimates(self, title: str, measure: str, rows: list[Estimate], even: float | None = None) -> Panel | None:
        rows = rows[:MOST_CURVES]

        def draw(axes: Any) -> None:
            names = [name for name, *_ in rows]
            for place, ((name, value, low, high), colour) in enumerate(zip(rows, self._colours(names), strict=True)):
                axes.plot([low, high], [place] * 2, color=colour, alpha=0.45, linewidth=7, solid_capstyle="butt")
                axes.plot(value, place, "o", color=colour, markersize=5)
                axes.text(0.01, place - 0.22, _short(name), transform=axes.get_yaxis_transform(), fontsize=8)
            if even is not None:
                axes.axvline(even, color="grey", linestyle=":")
                axes.set_xlim(-0.02, 1.02)
            axes.set(title=_short(title), xlabel=measure, yticks=[], ylim=(len(rows) - 0.5, -0.7))
            axes.spines["left"].set_visible(False)

        return draw if rows else None


def _title(suite: Suite) -> str:
    return _short(", ".join(suite.tasks) if len(suite.tasks) < 3 else f"{len(suite.tasks)} tasks")


@contextlib.contextmanager
def _styled(more: Any) -> Iterator[None]:
    with matplotlib.rc_context(STYLE | more), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")
        yield


def drawn(panels: list[Panel], kind: str, live_text: bool = False) -> bytes:
    """The file's content. With `live_text`, an SVG's words can be selected, and use the reader's fonts."""
    columns = min(len(panels), 2 if len(panels) == 4 else COLUMNS)
    rows, file = -(-len(panels) // columns), io.BytesIO()
    with _styled({"svg.fonttype": "none" if live_text else "path"}):
        figure = Figure((PANEL_WIDTH * columns, PANEL_HEIGHT * rows))
        places = [figure.add_subplot(rows, columns, place + 1) for place in range(len(panels))]
        for panel, axes in zip(panels, places, strict=True):
            panel(axes)
        legends = [axes.get_legend() for axes in places]
        below = max(legend.get_window_extent().height / figure.dpi if legend else 0 for legend in legends)
        figure.set_figheight(rows * (PANEL_HEIGHT + below))
        figure.set_layout_engine("constrained")
        undated = {"svg": {"Date": None, "Creator": None, "Format": None, "Type": None}, "pdf": {"CreationDate": None}}
        figure.savefig(file, format=kind, metadata=undated.get(kind))
    return file.getvalue()
