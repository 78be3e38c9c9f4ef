"""`rlrun list`: what there is, read from the code and the YAML files."""

import inspect

from rich import box
from rich.table import Table

from rlrun.cli.console import results_console
from rlrun.config.library import Library
from rlrun.config.schema import GROUPS, settings_class
from rlrun.envs.batched import BUILT_IN, packaged_tasks
from rlrun.launchers import LAUNCHERS, launcher_class
from rlrun.report.text import plain


def summary(cls: type) -> str:
    return (inspect.getdoc(cls) or "").partition("\n")[0]


def show() -> None:
    library, console = Library(), results_console()

    def section(headings: list[str], rows: list[list[str]]) -> None:
        table = Table(*headings, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
        for row in rows:
            table.add_row(*map(plain, row))
        console.print(table, "")

    def own_options(group: str) -> list[list[str]]:
        return [
            [name, str(library.find(group, name))]
            for name in library.options(group)
            if name not in (LAUNCHERS if group == "launcher" else GROUPS.get(group, ()))
        ]

    algorithms = {name: settings_class("algo", name) for name in GROUPS["algo"]}
    rows = [[name, summary(cls), ", ".join(cls.actions), ", ".join(cls.uses)] for name, cls in algorithms.items()]
    section(["algo=", "", "actions", "uses"], rows + own_options("algo"))
    for group in "env", "pipeline", "replay", "net", "basis", "trainer":
        section(
            [f"{group}=", ""],
            [[name, summary(settings_class(group, name))] for name in GROUPS[group]] + own_options(group),
        )

    section(["launcher=", ""], [[name, summary(launcher_class(name))] for name in LAUNCHERS] + own_options("launcher"))

    presets, rows = library.options("tuned"), []
    for task, cls in BUILT_IN.items():
        kind = cls().spaces().action.kind
        able = [name + "*" * (f"{name}/{task}" in presets) for name, algo in algorithms.items() if kind in algo.actions]
        rows.append([task, summary(cls), kind, ", ".join(able)])
    section(["task=", "", "actions", "algorithms (* has a tuned preset)"], rows)
    files = [
        [name, library.describe("task", name) or str(library.find("task", name))] for name in library.options("task")
    ]
    section(["task=", ""], [*map(list, packaged_tasks().items()), *files])
    section(
        ["experiment=", ""], [[name, library.describe("experiment", name)] for name in library.options("experiment")]
    )
