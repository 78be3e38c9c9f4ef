"""Progress on standard error: a dashboard on a terminal, and plain lines anywhere else."""

import contextlib
import math
import sys
from collections.abc import Callable, Iterator, Mapping
from datetime import timedelta
from typing import Any

from rich.console import Console, RenderableType
from rich.live import Live
from rich.panel import Panel
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from rlrun.jit.linker import working_seconds
from rlrun.report.text import plain, score_text
from rlrun.training.journal import INFO
from rlrun.training.listeners import Listener, Start

WIDTH, SPARK_WIDTH, BARS = 78, 50, "▁▂▃▄▅▆▇█"
MOST_SHOWN = 12
PREFIXES = "lesson_", "reward_", INFO
"""Of the metrics that have a line of their own."""
FRAME_SECONDS, LINE_SECONDS = 0.2, 10.0
NOT_LOSSES = {"step", "seconds", "updates", "episodes", "episode_return", "episode_length"}


def prints_as_progress() -> contextlib.AbstractContextManager[object]:
    """What a task prints is not a result."""
    return contextlib.redirect_stdout(sys.stderr)


def run_screen() -> Listener:
    console = Console(stderr=True, highlight=False)
    return Dashboard(console) if console.is_interactive else PlainLines()


def sparkline(values: list[float], width: int) -> str:
    """Each bar is the mean of a stretch of the values."""
    count = min(width, len(values))
    stretches = [values[i * len(values) // count : (i + 1) * len(values) // count] for i in range(count)]
    means = [sum(stretch) / len(stretch) for stretch in stretches]
    low, span = min(means, default=0), max(means, default=0) - min(means, default=0)
    return "".join(BARS[round((mean - low) / (span or 1) * (len(BARS) - 1))] for mean in means)


class Screen(Listener):
    """What there is to show."""

    def __init__(self) -> None:
        self.title, self.budget, self.step, self.first_step, self.began = "", 1, 0, 0, 0.0
        self.returns: list[float] = []
        self.losses: dict[str, float] = {}
        self.evaluation = "none yet"
        self.shown_at, self.faults = 0.0, 0

    def on_start(self, start: Start) -> None:
        config, step = start.config, start.step
        self.title = f"{config['algo']['name']} on {config['task']}, seed {config['seed']}"
        self.budget, self.step, self.first_step = config["steps"], step, step
        self.began = self.shown_at = working_seconds()

    def on_progress(self, step: int, seconds: float) -> None:
        self.step = step

    def on_metrics(self, row: Mapping[str, float]) -> None:
        if not math.isnan(row["episode_return"]):
            self.returns.append(row["episode_return"])
        self.losses |= {name: value for name, value in row.items() if name not in NOT_LOSSES and not math.isnan(value)}

    def on_evaluation(self, step: int, score: float, final: bool) -> None:
        self.evaluation = f"{score_text(score)} at step {step:,}"

    def on_fault(self, fault: Mapping[str, Any]) -> None:
        self.faults += 1

    def due(self, interval: float) -> bool:
        if due := working_seconds() - self.shown_at >= interval:
            self.shown_at = working_seconds()
        return due

    def pace(self) -> str:
        rate = (self.step - self.first_step) / max(working_seconds() - self.began, 1e-9)
        left = timedelta(seconds=math.ceil(min(max(self.budget - self.step, 0) / rate, 1e12))) if rate else "?"
        return f"{self.step:,} of {self.budget:,} steps  {rate:,.0f} steps/s  {left} left"

    def latest_return(self) -> str:
        return score_text(self.returns[-1] if self.returns else None)

    def loss_text(self, prefix: str = "") -> str:
        own = (name for name in self.losses if (name.startswith(prefix) if prefix else not name.startswith(PREFIXES)))
        shown = [(name, self.losses[name]) for name in own]
        return plain("  ".join(f"{name.removeprefix(prefix)} {value:.4g}" for name, value in shown[:MOST_SHOWN])).plain


class PlainLines(Screen):
    def on_start(self, start: Start) -> None:
        super().on_start(start)
        print(plain(f"{self.title}: from step {start.step:,}").plain, file=sys.stderr, flush=True)

    def on_progress(self, step: int, seconds: float) -> None:
        super().on_progress(step, seconds)
        if self.due(LINE_SECONDS):
            self._print()

    def on_end(self, manifest: Mapping[str, Any]) -> None:
        if self.title:
            self._print()

    def _print(self) -> None:
        line = f"{self.pace()}  return {self.latest_return()}  eval {self.evaluation}  {self.loss_text()}"
        line += f"  lesson: {lessons}" if (lessons := self.loss_text(PREFIXES[0])) else ""
        print(line.rstrip() + f"  faults {self.faults}" * bool(self.faults), file=sys.stderr, flush=True)


class Dashboard(Screen):
    def __init__(self, console: Console) -> None:
        super().__init__()
        self.live = Live(console=console, auto_refresh=False)

    def on_start(self, start: Start) -> None:
        super().on_start(start)
        self.live.update(self.render())
        self.live.start(refresh=True)

    def on_progress(self, step: int, seconds: float) -> None:
        super().on_progress(step, seconds)
        if self.due(FRAME_SECONDS):
            self.live.update(self.render(), refresh=True)

    def on_end(self, manifest: Mapping[str, Any]) -> None:
        self.live.update(self.render())
        self.live.stop()

    def render(self) -> RenderableType:
        width = min(WIDTH, self.live.console.width)
        spark = (
            "" if self.live.console.options.ascii_only else sparkline(self.returns, max(1, SPARK_WIDTH + width - WIDTH))
        )
        grid = Table.grid(padding=(0, 2), expand=True)
        grid.add_column(style="dim", no_wrap=True)
        grid.add_column(ratio=1)
        grid.add_row(f"{min(self.step / self.budget, 1):.0%}", ProgressBar(self.budget, self.step))
        grid.add_row("", self.pace())
        grid.add_row("return", Text.assemble((spark, "cyan"), " ", self.latest_return()))
        grid.add_row("eval", Text(self.evaluation, "bold"))
        for prefix in "", *PREFIXES:
            if text := self.loss_text(prefix):
                grid.add_row(prefix.rstrip("_") or "learner", Text(text))
        if self.faults:
            grid.add_row("faults", Text(f"{self.faults:,} episodes lost", "yellow"))
        return Panel(grid, title=plain(self.title), title_align="left", width=width, border_style="dim")


@contextlib.contextmanager
def jobs_screen(noun: str, total: int, done: int) -> Iterator[Callable[[str, list[str]], None]]:
    """Gives a function to call with a line about each job that ends, and its notices."""
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn, TimeRemainingColumn

    console = Console(stderr=True, highlight=False)
    columns = noun, BarColumn(), MofNCompleteColumn(), TimeElapsedColumn(), TimeRemainingColumn()
    with Progress(*columns, console=console, refresh_per_second=2, disable=not console.is_interactive) as progress:
        bar = progress.add_task("", total=total, completed=done)

        def show(line: str, notices: list[str]) -> None:
            console.print(plain(line), soft_wrap=True)
            for notice in notices:
                console.print(plain(f"   {notice}", "yellow"), soft_wrap=True)
            progress.advance(bar)

        yield show
