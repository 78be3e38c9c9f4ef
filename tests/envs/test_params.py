"""`env.params` reach a task as it declares them, wherever the run goes on."""

import sys
from pathlib import Path

import pytest

import rlrun
from rlrun.envs import batched, gym, pipeline
from rlrun.envs.params import as_declared, declared_kinds, located
from rlrun.envs.variation import varied_in

SHOP = """# Épicerie
import gymnasium

class Shop(gymnasium.Env):
    observation_space = action_space = gymnasium.spaces.Discrete(2)

    def __init__(self, prices, free=True):
        self.pay = 0.0 if free else float(open(prices).read())

    def reset(self, seed=None, options=None):
        return 0, {}

    def step(self, action):
        return 0, self.pay, True, False, {}
"""


def test_quoted_values_become_what_is_declared(caplog):
    def make(rate: float, size: "int | None" = None, wet=True, shape=(2, 2), code="7", either: int | str = 0, **more):
        pass

    given = {"rate": "1e-3", "size": 1e3, "wet": "False", "shape": ["3", "4"], "code": "007", "either": "5", "g": "9"}
    found = as_declared(given | {"loose": "12.5"}, declared_kinds(make, {"g": 9.8}))
    wanted = {"rate": 0.001, "size": 1000, "wet": False, "shape": [3, 4], "code": "007", "either": "5", "g": 9.0}
    assert repr(found) == repr(wanted | {"loose": "12.5"})
    assert "loose has no declared type" in caplog.text and len(caplog.records) == 1


def test_text_for_a_switch_is_never_just_true(caplog):
    assert [as_declared({"wet": word}, {"wet": bool})["wet"] for word in ("no", "0", "Off", "yes")] == [0, 0, 0, 1]
    with pytest.raises(rlrun.BadInput, match="wet must be true or false, not 'nope'"):
        as_declared({"wet": "nope"}, {"wet": bool})
    assert as_declared({"costs": {"a": "1e-3"}}, {}) == {"costs": {"a": "1e-3"}} and "'1e-3'" in caplog.text


def test_gymnasiums_own_tasks_and_wrappers_get_numbers():
    settings = gym.Settings(params={"g": "9.81"}, wrappers=[{"name": "ClipReward", "max_reward": "5e-3"}])
    env = settings.open("Pendulum-v1", Path(), pipeline.Settings()).make_pool.args[0].make(9, {})
    assert env.unwrapped.g == 9.81 and env.func(1.0) == 0.005


def test_a_run_records_the_number_that_a_compiled_task_got():
    settings = batched.Settings(params={"length": "75e-2"})
    settings.open("CartPole-v1", Path(), pipeline.Settings())
    assert settings.params == {"length": 0.75}


def test_a_quoted_range_of_whole_numbers_stays_whole():
    assert varied_in({"x": {"uniform": ["-3", "3"]}})["x"].is_whole


def test_only_what_is_plainly_a_path_is_found_from_the_origin(tmp_path):
    (origin := tmp_path / "origin").joinpath("train").mkdir(parents=True)
    (origin / "a.csv").touch()
    params = {"file": "a.csv", "folder": "./train", "mode": "train", "new": "b.csv", "long": "x" * 5000, "n": 1}
    assert located(params, origin) == params | {"file": str(origin / "a.csv"), "folder": str(origin / "train")}
    assert located({"file": "origin/a.csv"}, tmp_path) == {"file": "origin/a.csv"}


def test_a_run_finds_its_data_from_another_folder(monkeypatch, caplog):
    monkeypatch.setattr(sys, "path", sys.path.copy())
    Path("shop.py").write_text(SHOP, "utf-8-sig", newline="\r\n")
    (prices := Path("prices.txt").absolute()).write_text("3")
    params = "env.params.prices=prices.txt", "env.params.free='false'"
    run = rlrun.train("env=gym", "task=shop.py:Shop", *params, "algo=random", "steps=4", "eval.episodes=1")
    monkeypatch.chdir(run.path)
    Path("prices.txt").write_text("5")
    resumed = rlrun.resume(run.path, "steps=8")
    assert resumed.episodes.episode_return.tolist() == [3] * 8 and run.evaluate().tolist() == [3]
    assert resumed.config["env"]["params"] == {"prices": "prices.txt", "free": False} and "behind" not in caplog.text
    prices.write_text("4")
    with pytest.raises(rlrun.BadInput, match="prices have changed"):
        rlrun.resume(run.path, "steps=12")
