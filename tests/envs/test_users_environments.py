"""Environments with the habits that real ones have."""

import json
import sys
from pathlib import Path

import pytest

import rlrun
from tests.support import QUICK, cli, manifest, probe

SOURCE = """
import gymnasium
import numpy as np

class Env(gymnasium.Env):
    observation_space, action_space = {space}, gymnasium.spaces.Discrete(2)

    def __init__(self, path=None):
        self.path = path
        {init}

    def reset(self, seed=None, options=None):
        np.random.seed(seed)
        self.t = 0
        return np.zeros(1), {{}}

    def step(self, action):
        self.t += 1
        {step}
        return np.array([{obs}]), {reward}, self.t == {length}, False, {{}}

    def close(self):
        {close}
"""
PLAIN = {"space": "gymnasium.spaces.Box(0, 1, (1,))", "obs": 0, "reward": 1, "length": 5}
BRIEF = "algo=random", "steps=20", "eval.episodes=2"


def task(file="mine.py", **parts):
    Path(file).parent.mkdir(exist_ok=True)
    Path(file).write_text(SOURCE.format(**dict.fromkeys(("init", "step", "close"), "pass") | PLAIN | parts))
    return "env=gym", f"task={file}:Env"


@pytest.fixture(autouse=True)
def own_import_path(monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path.copy())


def test_two_versions_each_get_their_own_helper_even_one_imported_late():
    versions = {pay: task(f"v{pay}/env{pay}.py", step="import helper", reward="helper.PAY") for pay in (1, 7)}
    for pay in versions:
        Path(f"v{pay}/helper.py").write_text(f"PAY = {pay}")
    runs = [rlrun.train(*versions[pay], *BRIEF) for pay in (1, 7, 1)]
    assert [run.manifest["score"] for run in runs] == [5, 35, 5]
    cli("resume", runs[1].path, "steps=30")
    Path("v7/helper.py").write_text("PAY = 8")
    assert "have changed" in cli("resume", runs[1].path, "steps=40", status=2).stderr
    assert "may not repeat" in cli("eval", runs[1].path).stderr


@pytest.mark.parametrize("algo", ["dqn", "ppo", "sac"])
def test_a_policy_ignores_its_idle_rows_which_lie_outside_this_space(algo):
    start = 10**9
    env, reference = task(space=f"gymnasium.spaces.Discrete(9, start={start})", obs=f"{start} + self.t")
    Path("mine.py").write_text(Path("mine.py").read_text().replace("np.zeros(1)", str(start)))
    policy = rlrun.train(env, reference, f"algo={algo}", "steps=20", "eval.episodes=1").policy()
    assert policy.value([start + 1]) == policy.value([start + 1] * 256)[0]


def test_an_import_that_is_tried_and_fails_hides_no_helper():
    Path("rates.py").write_text("PAY = 1")
    chosen = task(reward="PAY")
    Path("mine.py").write_text(
        "try: from .rates import PAY\nexcept ImportError: from rates import PAY\n" + Path("mine.py").read_text()
    )
    run = rlrun.train(*chosen, *BRIEF)
    Path("rates.py").write_text("PAY = 2")
    with pytest.raises(rlrun.BadInput, match="have changed"):
        rlrun.resume(run.path, "steps=40")


def test_a_changed_data_file_stops_a_resume():
    Path("pay.txt").write_text("2")
    run = rlrun.train(*task(reward="float(np.loadtxt(self.path))"), "env.params.path=pay.txt", *BRIEF)
    Path("pay.txt").write_text("3")
    with pytest.raises(rlrun.BadInput, match=r"env\.params\.path"):
        rlrun.resume(run.path, "steps=40")


def test_evaluation_leaves_the_global_stream_alone():
    settings = *task(obs="np.random.random()", length=70), *QUICK, "steps=600"
    runs = [rlrun.train(*settings, f"eval.every={every}").manifest for every in (0, 100)]
    assert runs[0]["fingerprint"] == runs[1]["fingerprint"] and runs[1]["exact"]


def test_long_episodes_are_scored_whole_and_a_cut_is_said(caplog):
    settings = *task(length=12_000), "algo=random", "eval.episodes=1", "eval.every=0"
    run = rlrun.train(*settings, "steps=12000")
    assert run.manifest["score"] == run.evaluate().mean() == 12_000 and not caplog.text
    assert rlrun.train(*settings, "steps=10").manifest["score"] == 10_000 and "eval.max_steps" in caplog.text


@pytest.mark.parametrize("value", [0.7, 300, -1])
def test_an_observation_that_its_declared_type_would_change_fails_the_run(value):
    with pytest.raises(rlrun.RunFailed, match="does not fit"):
        rlrun.train(*task(space="gymnasium.spaces.Box(0, 255, (1,), np.uint8)", obs=value), *BRIEF)


def test_a_discrete_observation_outside_its_space_never_reaches_a_network(pool):
    chosen = probe("Stray") if pool == "batched" else task(space="gymnasium.spaces.Discrete(3)", obs="self.t")
    with pytest.raises(rlrun.RunFailed, match="outside its space, at step 3"):
        rlrun.train(*chosen, *QUICK)


def test_one_at_a_time_and_a_close_that_raises():
    single = task(init="open('busy', 'x').close()", close="import os; os.remove('busy'); 1 / 0")
    run = rlrun.train(*single, *BRIEF)
    assert (run.manifest["score"], run.manifest["exact"]) == (5, True)
    with pytest.raises(rlrun.BadInput, match=r"env\.num_envs=2"):
        rlrun.train(*single, *BRIEF, "env.num_envs=2")


def test_what_a_task_prints_stays_out_of_the_results():
    assert "loading" not in cli("train", *task(init="print('loading')"), *BRIEF).stdout
    assert json.loads(cli("eval", "latest", "--json").stdout)["mean"] == 5


def test_in_a_sweep_a_task_can_end_its_own_subprocess_and_take_any_value():
    start = "import subprocess; self.child = subprocess.Popen(['sleep', '30'])"
    settings = task(init=start, step="self.child.terminate()", reward="self.child.wait()", close="self.child.kill()")
    cli("train", "-m", *settings, *BRIEF, "env.params.path=inf", "output=sweep")
    assert manifest("sweep/0")["score"] == 5 * -15
    assert "behind" in cli("resume", "sweep", "steps=5", status=2).stderr
