"""`rlrun list`: what there is, read from the code and the YAML files."""

import inspect
import textwrap

from rich import box
from rich.table import Table

from rlrun.cli.console import results_console
from rlrun.config import combination_tables as tables
from rlrun.config.combinations import algorithm
from rlrun.config.library import Library
from rlrun.config.overrides import parse
from rlrun.config.schema import GROUPS, settings_class
from rlrun.envs.batched import BUILT_IN, packaged_tasks
from rlrun.errors import BadInput
from rlrun.launchers import LAUNCHERS, launcher_class
from rlrun.report.text import plain

WIDTH = 100
MARKS = {tables.YES, tables.NO, ""}


def summary(cls: type) -> str:
    return (inspect.getdoc(cls) or "").partition("\n")[0]


def show_algorithm(override: str) -> None:
    """One of rlrun's, or a user's."""
    if (given := parse([override])).keys() != {"algo"}:
        raise BadInput(f"rlrun list takes only algo=NAME, not {override}.")
    cls = settings_class("algo", name := str(given["algo"]))
    print(textwrap.fill(summary(cls), WIDTH), end="\n\n")
    _print_combinations(tables.by_algorithm([algorithm(name, cls)]))


def show() -> None:
    library, console = Library(), results_console()

    def section(headings: list[str], rows: list[list[str]]) -> None:
        table = Table(*headings, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
        for row in rows:
            table.add_row(*(plain(cell.encode(console.encoding, "replace").decode(console.encoding)) for cell in row))
        console.print(table, "")

    def own_options(group: str) -> list[list[str]]:
        return [
            [name, str(library.find(group, name))]
            for name in library.options(group)
            if name not in (LAUNCHERS if group == "launcher" else GROUPS.get(group, ()))
        ]

    algorithms = {name: settings_class("algo", name) for name in GROUPS["algo"]}
    rows = [[name, summary(cls), ", ".join(cls.uses)] for name, cls in algorithms.items()]
    section(["algo=", "", "uses"], rows + own_options("algo"))
    for group in "env", "pipeline", "replay", "net", "basis", "trainer":
        section(
            [f"{group}=", ""],
            [[name, summary(settings_class(group, name))] for name in GROUPS[group]] + own_options(group),
        )

    section(["launcher=", ""], [[name, summary(launcher_class(name))] for name in LAUNCHERS] + own_options("launcher"))

    presets, rows = library.options("tuned"), []
    for task, cls in BUILT_IN.items():
        tuned = [algo for algo in GROUPS["algo"] if f"{algo}/{task}" in presets]
        rows.append([task, summary(cls), cls().spaces().action.kind, ", ".join(tuned)])
    section(["task=", "", "actions", "tuned presets"], rows)
    files = [
        [name, library.describe("task", name) or str(library.find("task", name))] for name in library.options("task")
    ]
    section(["task=", ""], [*map(list, packaged_tasks().items()), *files])
    section(
        ["experiment=", ""], [[name, library.describe("experiment", name)] for name in library.options("experiment")]
    )
    for table in tables.by_algorithm(), tables.by_pool_and_trainer(), tables.other_conflicts():
        _print_combinations(table)


def _print_combinations(table: tables.Table) -> None:
    """In 100 columns, with no row of marks wrapped."""
    widths = [max(map(len, column)) for column in zip(table.headings, *table.rows, strict=True)]
    for label, *cells in table.headings, *table.rows:
        marks = map(str.center, cells, widths[1:]) if {*cells} <= MARKS else cells
        line, indent = " ".join([label.ljust(widths[0]), *marks]), " " * (widths[0] + 1)
        print(textwrap.fill(line, WIDTH, subsequent_indent=indent))
    print(*(textwrap.fill(note, WIDTH) for note in table.notes), "", sep="\n")
