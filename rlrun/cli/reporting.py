"""What `report` prints and writes."""

import json
import sys
from pathlib import Path

from rlrun.cli.console import results_console
from rlrun.errors import BadInput
from rlrun.report import export, terminal
from rlrun.report.comparison import Options, Report
from rlrun.report.text import printable
from rlrun.runs.files import whole_file

FIGURE_KINDS = ".svg", ".pdf", ".png"
NEEDS = {"effects": "groups that differ in one setting", "intervals": "scores", "curves": "finished runs"}


def show(paths: list[Path], options: Options, style: str, html: Path | None, figure: Path | None, plot: str) -> None:
    if figure and figure.suffix.lower() not in FIGURE_KINDS:
        raise BadInput(f"--figure {figure} must end in {' or '.join(FIGURE_KINDS)}.")
    report, contents = Report(paths, options), {}
    if figure:
        from rlrun.report import figures

        if not (panels := getattr(figures.Artist(report), plot)()):
            raise BadInput(f"--plot {plot} needs {NEEDS.get(plot, 'methods that share two tasks with known bounds')}.")
        if len(panels) > figures.MOST_PANELS:
            raise BadInput(f"A figure has at most {figures.MOST_PANELS} panels, not {len(panels)}. Name fewer runs.")
        contents[figure] = figures.drawn(panels, figure.suffix.lower()[1:])
    if html:
        from rlrun.report.page import to_html

        contents[html] = to_html(report).encode()
    for file, content in contents.items():
        try:
            _write(file, content)
        except OSError as error:
            raise BadInput(f"{file} cannot be written: {error.strerror}.") from None
    _print(report, style)
    for file in contents:
        print(f"Wrote {file}", file=sys.stderr)


def _write(file: Path, content: bytes) -> None:
    """An earlier file of that name outlives a write that fails."""
    if file.exists() and not file.is_file():  # Such as /dev/stdout, which must not be replaced.
        file.write_bytes(content)
        return
    target = file.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    with whole_file(target.parent, target.name, keep_staging=False) as stream:
        stream.write(content)


def _print(report: Report, style: str) -> None:
    if style == "json":
        print(json.dumps(report.to_json(), default=str))
    elif style == "md":
        print(export.to_markdown(report))
    elif style == "csv":
        print(export.to_csv(report), end="")
        for line in *report.notes(), *(f"{problem.path}: {problem.reason}" for problem in report.problems):
            print(printable(line), file=sys.stderr)
    else:
        console = results_console()
        for part in terminal.render(report, console):
            console.print(part)
