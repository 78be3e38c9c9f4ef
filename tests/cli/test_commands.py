import json
import shutil
import subprocess
import sys
import zipfile
from importlib.metadata import version
from pathlib import Path

import pytest
from rich.console import Console

from rlrun.cli.screen import Dashboard, sparkline
from rlrun.training import launch
from tests.support import (
    QUICK,
    ROOT,
    cli,
    config_of,
    manifest,
    probe,
    python,
)


def test_results_go_to_standard_output_and_latest_finds_the_run():
    cli("train", "algo=random", "steps=10")
    done = cli("train", *QUICK, "steps=500", "output=elsewhere")
    score, path = done.stdout.splitlines()
    assert score.startswith(f"score: {manifest(path)['score']:.4g}") and path == "elsewhere"
    assert "500 of 500 steps" in done.stderr and "\x1b" not in done.stderr
    evaluated = cli("eval", "latest", "--episodes", "4", "--json")
    assert "elsewhere" in evaluated.stderr and len(json.loads(evaluated.stdout)["returns"]) == 4


@pytest.mark.parametrize(
    "arguments",
    [
        "train stesp=3",
        "train -m algo.lr=0,001",
        "train task=CartPole-v1,Pendulum-v1 -m",
        "train -m seed=0,1 launcher=dask launcher.minutes=3",
        "train launcher=dask",
        "tune algo.lr=interval(1,0)",
        "eval latest",
        "resume x",
        "report",
    ],
)
def test_a_mistake_gets_status_2_and_one_line(arguments):
    done = cli(*arguments.split(), status=2)
    assert len(done.stderr.splitlines()) == 1 and not done.stdout and not list(Path().iterdir())


def test_a_failure_gets_status_1_and_the_users_own_traceback():
    errors = cli("train", *probe("Fragile", "gym"), "algo=random", "env.params.fault=raise", status=1).stderr
    assert "1 / 0" in errors and "supervisor.py" not in errors


def test_the_dashboard_shows_progress_returns_evaluation_and_losses():
    console = Console(force_terminal=True, record=True, width=80)
    launch.start(config_of(*QUICK, "steps=2000"), [], [Dashboard(console)])
    shown = console.export_text()
    for words in "dqn on CartPole-v1", "100%", "2,000 of 2,000 steps", "steps/s", "left", "█", "at step 2,000", "loss":
        assert words in shown
    assert (sparkline([0, 0, 3, 5, 7, 7], 3), sparkline([], 3), sparkline([5], 3)) == ("▁▅█", "", "▁")


def test_help_has_a_whole_line_for_each_command_and_there_is_a_version():
    commands = cli("--help", COLUMNS="80").stdout.partition("Commands:")[2]
    assert "Search for" in commands and "..." not in commands
    assert cli("--version").stdout == f"rlrun {version('rlrun')}\n"


def test_list_shows_what_combines():
    lines = cli("list", PYTHONIOENCODING="ascii").stdout.splitlines()
    cartpole, pendulum = (next(line for line in lines if line.startswith(task)) for task in ("CartPole", "Pendulum"))
    assert "qrdqn" in cartpole and "dqn" not in pendulum and "td3" in pendulum and "td3" not in cartpole
    table = lines[next(number for number, line in enumerate(lines) if line.split()[:2] == ["algo=", "dqn"]) :]
    memory = dict(zip(table[0].split(), next(line for line in table if line.startswith("memory")).split(), strict=True))
    assert (memory["ppo"], memory["sac"]) == ("yes", "-") and max(map(len, table)) <= 100


def test_a_run_with_a_warm_cache_imports_nothing_heavy():
    source = "import rlrun, sys; rlrun.train('steps=1500'); print({'numba', 'pandas', 'gymnasium'} & set(sys.modules))"
    python(source)
    assert python(source) == "set()"


def test_the_wheel_finds_its_configs_from_any_folder(tmp_path):
    shutil.copytree(ROOT, "source", ignore=shutil.ignore_patterns(".*", "outputs", "tests"))
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd="source", check=True
    )
    zipfile.ZipFile(next(Path().glob("*.whl"))).extractall("installed")
    source = """
from rlrun.config.compose import compose
from rlrun.config.library import Library, shipped
from rlrun.launchers import choose
assert "installed" in str(shipped("conf"))
assert (shipped("conf").parent / "report/page.html").is_file()
library, count = Library(), 0
for group in "algo", "env", "pipeline", "net", "basis", "replay", "task", "trainer", "experiment":
    for option in library.options(group):
        algo = "a2c" if option == "async" else "dqn"
        count += bool(compose({"algo": algo, group: option, "algo.function": "a.py:f"}, library))
for option in library.options("launcher"):
    count += bool(choose({"launcher": option}, library))
count += len(library.options("search"))
for preset in library.options("tuned"):
    count += compose(dict(zip(("algo", "task"), preset.split("/"))), library).config.run.tuned == preset
print(count)
"""
    files = [*ROOT.glob("conf/*/**/*.yaml"), *ROOT.glob("experiments/*.yaml")]
    assert python(source, PYTHONPATH=str(tmp_path / "installed")) == str(len(files))
