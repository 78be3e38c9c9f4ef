import json
import os
import shutil
import signal
import subprocess
import sys
import zipfile
from pathlib import Path

import pandas as pd
import pytest
from rich.console import Console

import rlrun
from rlrun.cli.screen import Dashboard, sparkline
from rlrun.training import launch
from tests.support import (
    QUICK,
    ROOT,
    assert_same_run,
    cli,
    config_of,
    manifest,
    probe,
    python,
    saved_steps,
    spawn,
    wait_until,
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


def test_list_shows_what_combines():
    lines = cli("list").stdout.splitlines()
    cartpole, pendulum = (next(line for line in lines if line.startswith(task)) for task in ("CartPole", "Pendulum"))
    assert "qrdqn*" in cartpole and "dqn" not in pendulum and "td3" in pendulum and "td3" not in cartpole


def test_a_sweeps_job_is_the_same_as_that_run_alone():
    cli("train", "seed=0,1,2", *QUICK, "steps=1000", "output=sweep", "-m")
    runs = pd.read_parquet("sweep/runs.parquet")
    assert runs.seed.tolist() == [0, 1, 2] and runs.score.tolist() == [
        manifest(f"sweep/{job}")["score"] for job in runs.path
    ]
    assert_same_run("sweep/2", rlrun.train(*QUICK, "steps=1000", "seed=2").path)


def test_a_sweep_passes_on_its_jobs_notices():
    assert "nothing was learned" in cli("train", "-m", *QUICK, "steps=10").stderr


def test_a_job_that_raises_exits_or_crashes_takes_no_other_with_it():
    faults = "env.params.fault=raise,exit,crash,none"
    errors = cli(
        "train", "-m", *probe("Fragile", "gym"), "algo=random", "steps=99", faults, "output=s", status=1
    ).stderr
    assert all(reason in errors for reason in ("3 of 4", "ZeroDivisionError", "SystemExit", "crashed"))
    assert pd.read_parquet("s/runs.parquet").status.tolist() == ["failed"] * 3 + ["finished"]


def test_ctrl_c_checkpoints_a_sweep_and_resume_finishes_it_and_repeats_nothing():
    settings = *QUICK, "schedule_steps=1e4", "eval.every=0"
    process = spawn("train", "-m", *settings, "steps=1e7", "seed=0,1,2", "checkpoint.seconds=0", "output=sweep")
    wait_until(lambda: saved_steps("sweep/0") > 0, process)
    os.killpg(process.pid, signal.SIGINT)
    assert process.wait() == 130 and manifest("sweep/0")["status"] == "interrupted"
    steps = f"steps={max(saved_steps(f'sweep/{job}') for job in range(3)) + 1000}"
    cli("resume", "sweep", steps)
    for seed in 0, 2:
        alone = rlrun.train(*settings, steps, f"seed={seed}")
        assert_same_run(f"sweep/{seed}", alone.path)
    shutil.rmtree("sweep/2")
    untouched = manifest("sweep/0")
    longer = rlrun.resume("sweep/1", f"steps={alone.manifest['steps'] + 500}").manifest
    Path("sweep/1/manifest.json").write_text(json.dumps(longer | {"status": "interrupted"}))
    cli("resume", "sweep")
    assert (manifest("sweep/1")["status"], manifest("sweep/1")["steps"]) == ("finished", longer["steps"])
    assert manifest("sweep/0") == untouched
    assert_same_run("sweep/2", alone.path)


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
assert "installed" in str(shipped("conf"))
library, count = Library(), 0
for group in "algo", "env", "net", "replay", "trainer", "experiment":
    for option in library.options(group):
        algo = "a2c" if option == "async" else "dqn"
        count += bool(compose({"algo": algo, group: option, "algo.function": "a.py:f"}, library))
for preset in library.options("tuned"):
    count += compose(dict(zip(("algo", "task"), preset.split("/"))), library).config.run.tuned == preset
print(count)
"""
    files = [*ROOT.glob("conf/*/**/*.yaml"), *ROOT.glob("experiments/*.yaml")]
    assert python(source, PYTHONPATH=str(tmp_path / "installed")) == str(len(files))
