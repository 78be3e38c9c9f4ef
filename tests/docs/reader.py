"""Follows a page from top to bottom in the current folder, as a reader would, with shortened budgets."""

import contextlib
import io
import re
import shutil
import subprocess
import sys
from importlib.metadata import requires
from pathlib import Path
from types import ModuleType
from unittest.mock import DEFAULT, patch

import pytest
import typer

import rlrun
from rlrun import api, launchers, machine
from rlrun.cli.main import app
from rlrun.config.design import design_of
from rlrun.config.library import Library
from rlrun.config.overrides import split
from rlrun.inspection import check
from rlrun.runs import files
from rlrun.training import launch
from rlrun.training.supervisor import Supervisor
from tests.docs.pages import Block, Command, blocks
from tests.support import ROOT

CLI = typer.main.get_command(app)
SHIPPED = Library(home=ROOT)
STEPS = 1200
"""Enough for the first updates from a replay store."""
SHORT = {
    "train": [f"steps={STEPS}", "eval.episodes=2", "eval.max_steps=200"],
    "resume": [f"steps={2 * STEPS}"],
    "eval": ["--episodes=2"],
}
SHORT["tune"] = [*SHORT["train"], "--trials=1", "--seeds=1", "--fresh-seeds=1"]
NOT_RUN = r"(make|source|git|pip|python3? -m (pip|venv|benchmarks))\b"
"""They install, or they measure."""
ELSEWHERE = r"launcher=(?!local)|launcher\.(address|scheduler_file)|://"
STATUSES = {"The first difference": 1, "Error: ": 2}
"""Of a command whose output the page shows, by how that begins."""


class Planned(Exception):
    """All is checked, and nothing is yet compiled or written."""


def _compose_once(library: Library, choices, compose=Library._compose):
    """A composition takes a tenth of a second, which would be most of a plan's time."""
    return SHIPPED.compose(choices) if library.folders == SHIPPED.folders else compose(library, choices)


def shortened(words: list[str]) -> list[str]:
    name, *given = words
    if name == "resume" and not any(word.startswith("steps=") for word in given):
        return words
    given = [re.sub(r"^seed=(range.*|.*,.*)", "seed=0,1", word) for word in given]
    seeds = ["seed=0"] * any(word.startswith("experiment=") for word in given)
    return [name, *seeds, *given, *SHORT.get(name, ())]


def parse(words: list[str]) -> None:
    name, *given = words
    if name.startswith("-"):
        assert name in ("--help", "--version")
        return
    overrides = CLI.commands[name].make_context(name, given).params.get("overrides")
    for override in overrides or ():
        if "=" in override:
            split(override)


def plan(words: list[str]) -> None:
    name, *given = shortened(words) if any(word.startswith("experiment=") for word in words) else words
    with (
        patch.object(launch, "Assembly", side_effect=Planned),
        patch.object(files, "claimed", side_effect=Planned),
        pytest.raises(Planned),
    ):
        run(["train", "algo=random", *given] if name == "check" else [name, *given])


def run(words: list[str]) -> int:
    moves = io.StringIO("".join(f"{move}\n" for move in range(9)) * 20)  # For --opponent human.
    with patch.object(sys, "argv", ["rlrun", *words]), patch.object(sys, "stdin", moves):
        return CLI.main(words, "rlrun", standalone_mode=False) or 0


def needed_for_plans(commands: list[Command]) -> list[Command]:
    """Those whose output a later `train` reads, however indirectly."""
    needed: list[Command] = []
    read: set[str] = set()
    for command in reversed(commands):
        needed += [command] * any(Path(path).is_relative_to(name) for name in command.outputs for path in read)
        if command in needed or command.words[:2] in (["rlrun", "train"], ["rlrun", "tune"]):
            read |= {word.rpartition("=")[2] for word in command.words if not word.startswith("output=")}
    return needed


class Reader:
    def __init__(self, page: str, only_plans: bool) -> None:
        self.page, self.only_plans, self.blocks = page, only_plans, blocks(page)
        self.needed = needed_for_plans([command for block in self.blocks for command in block.commands])
        self.script = ModuleType("page")

    def follow(self) -> None:
        """A missing extra ends its block, and the test then counts as skipped."""
        shutil.copytree(Path(__file__).with_name("readers_files"), ".", dirs_exist_ok=True)
        shutil.copytree(ROOT / "examples", "examples")
        missing = []
        with self._short_budgets():
            for block in self.blocks:
                try:
                    self._follow_block(block)
                except rlrun.BadInput as error:
                    if not (extra := re.search(r"needs rlrun's (\w+) extra", str(error))):
                        raise
                    missing.append(extra[1])
                except ModuleNotFoundError as error:
                    if not (extra := re.search(rf"(?m)^{error.name}\b.*extra == .(\w+)", "\n".join(requires("rlrun")))):
                        raise
                    missing.append(extra[1])
        if missing:
            pytest.skip(f"{self.page} needs the {' and '.join(dict.fromkeys(missing))} extra")

    @contextlib.contextmanager
    def _short_budgets(self):
        def train(*overrides):
            return api.train(*shortened(["train", *overrides])[1:])

        def resume(path, *overrides):
            return api.resume(path, *shortened(["resume", *overrides])[1:])

        with (
            patch.multiple(rlrun, train=train, resume=resume),
            patch.multiple(check, MOST_STEPS=2 * check.REPLAYED_STEPS, TIMING_SECONDS=0.05),
            patch.object(machine, "cores", return_value=1),  # To start a worker takes longer than its jobs do.
            patch.object(Library, "_compose", _compose_once),
            pytest.MonkeyPatch.context() as changes,
        ):
            changes.setitem(sys.modules, self.script.__name__, self.script)
            changes.setenv("MINARI_DATASETS_PATH", str(Path("minari").absolute()))
            yield

    def _follow_block(self, block: Block) -> None:
        if block.file:
            block.file.parent.mkdir(parents=True, exist_ok=True)
            block.file.write_text(block.text, "utf-8")
        if block.language == "python":
            code = compile(block.text, f"a block of {self.page}", "exec")
            if not self.only_plans:
                exec(code, vars(self.script))
        for command in block.commands:
            print(f"$ {command.line}")
            if command.words[0] == "rlrun":
                self._follow_command(command)
            elif command.words[0] == "make":
                assert f"\n{command.words[1]}:" in (ROOT / "Makefile").read_text("utf-8")
            elif not (self.only_plans or re.match(NOT_RUN, command.line) or re.search(ELSEWHERE, command.line)):
                subprocess.run(re.sub(r"^python3?\b", sys.executable, command.line), shell=True, check=True)

    def _follow_command(self, command: Command) -> None:
        words = command.words[1:]
        status = next((status for start, status in STATUSES.items() if command.shown.startswith(start)), 0)
        parse(words)
        if re.search(ELSEWHERE, command.line):
            library = Library()
            launchers.choose(design_of([word for word in words if "=" in word], library).launcher, library)
        elif self.only_plans and command in self.needed and words[0] == "train" and not self._is_demos(command):
            with patch.multiple(Supervisor, _train=DEFAULT, _finish=DEFAULT):  # Its first checkpoint is enough.
                run(shortened(words))
        elif not self.only_plans or command in self.needed:
            with pytest.raises(rlrun.BadInput) if status == 2 else contextlib.nullcontext():
                assert run(shortened(words)) == status
        elif words[0] in ("train", "tune", "check") and status != 2 and not {"--cfg", "--help"} & set(words):
            plan(words)

    def _is_demos(self, command: Command) -> bool:
        return any(f"demos={name}" in block.text for name in command.outputs for block in self.blocks)
