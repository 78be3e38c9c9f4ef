"""Compiled tasks in a user's own file."""

import re
import sys
from pathlib import Path

import pytest

import rlrun
from tests.support import QUICK, ROOT, cli

SOURCE = """import math
import numpy as np
from rlrun.tasks import *
{imports}

@compiled
@dataclass
class Mine(Task):
    pay: float = 1.0
    state_size = 2
    max_steps = {limit}

    def spaces(self):
        return Spaces(Space.box([0, 0], [9, 9]), Space.discrete(2), {masked})

    def reset(self, state, random):
        state[1] = random.random()

    def step(self, state, action, random):
        state[0] += 1
        {step}
        return {outcome}

    def observe(self, state, obs):
        {observe}
"""
PLAIN = {
    "imports": "",
    "limit": 0,
    "masked": False,
    "step": "pass",
    "outcome": "self.pay, state[0] == 3",
    "observe": "obs[0], obs[1] = state[0], state[1]",
}
SHARED_ARRAY = {
    "step": "self.seen[0] += 1",
    "outcome": "self.seen[0], state[0] == 3",
    "observe": "obs[:] = 0\n    seen: Array = None\n    def __post_init__(self): self.seen = np.zeros(1)",
}
BRIEF = "algo=random", "steps=10", "eval.episodes=2"


def task(**parts):
    Path("mine.py").write_text(SOURCE.format(**PLAIN | parts))
    return "task=mine.py:Mine"


@pytest.fixture(autouse=True)
def own_import_path(monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path.copy())


def test_it_compiles_without_the_learner_and_an_edit_to_an_import_takes_effect(caplog):
    chosen, scores = task(imports="from prices import price", outcome="price(), state[0] == 3"), []
    rlrun.train(*QUICK, "steps=200")
    caplog.set_level("DEBUG", "rlrun.jit")
    for pay in 2, 5:
        Path("prices.py").write_text(f"from rlrun.tasks import inline\n@inline\ndef price():\n    return {pay}")
        scores.append(rlrun.train(chosen, *QUICK, "steps=200").manifest["score"])
    assert scores == [6, 15]
    compiled = {record.args[0] for record in caplog.records if record.levelname == "DEBUG"}
    assert compiled <= {"BatchedPool.step", "BatchedPool.reset_rows", "advance"}


@pytest.mark.parametrize(
    ("parts", "line", "words"),
    [
        ({"step": "state[0] = self.price"}, 21, "price is not a field"),
        ({"step": "state[0] = nothing"}, 21, "'nothing' is not defined"),
        ({"step": "state[0] = np.zeros(3)[0]"}, 21, "cannot make an array"),
        ({"step": "state[0] = twice(1)", "imports": "twice = lambda x: 2 * x"}, 21, "@inline"),
        ({"step": "state[0] = action[0]"}, 21, "getitem"),
        ({"step": "state[0] = random.gauss(0, 1)"}, 21, "gauss"),
        ({"observe": "obs[0] = 'a'"}, 25, "setitem"),
        ({"outcome": "1.0"}, 19, "reward, terminated"),
    ],
)
def test_a_typing_error_points_at_its_line_in_a_few_lines(parts, line, words):
    with pytest.raises(rlrun.BadInput, match=rf"mine\.py, line {line}\b.*{words}") as refusal:
        rlrun.train(task(**parts), *BRIEF)
    assert len(str(refusal.value).splitlines()) <= 2 and len(str(refusal.value)) < 400 and not Path("outputs").exists()


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("@compiled\n", "", "@compiled"),
        ("def observe", "def observ", r"method observe\(self, state, obs\)"),
        ("action, random):", "action):", "step must take"),
        ("state_size = 2", "", "state_size"),
        ("[9, 9]", "[9]", "bounds of one shape"),
        ("state_size = 2", "state_size = 10**14", "Lower its state_size"),
        ("max_steps = 0", "max_steps = 1e3", "max_steps must be an int"),
        ("max_steps = 0", "def knowledge(self): return Knowledge(policy=[2, -1])", "chance below 0"),
    ],
)
def test_a_part_that_is_missing_is_named(old, new, words):
    chosen = task()
    Path("mine.py").write_text(Path("mine.py").read_text().replace(old, new))
    with pytest.raises(rlrun.BadInput, match=words):
        rlrun.train(chosen, *BRIEF)


def test_a_package_registers_one_through_an_entry_point(monkeypatch):
    task()
    Path("shop-1.dist-info").mkdir()
    Path("shop-1.dist-info/METADATA").write_text("Name: shop\nVersion: 1")
    Path("shop-1.dist-info/entry_points.txt").write_text("[rlrun.tasks]\nShop-v0 = mine:Mine")
    monkeypatch.syspath_prepend(Path.cwd())
    run = rlrun.train("task=Shop-v0", "env.params.pay=2", *BRIEF)
    assert run.manifest["score"] == 6 and run.manifest["task_source_hash"]
    assert "Shop-v0" in cli("list").stdout


@pytest.mark.parametrize(
    ("parts", "words"),
    [
        ({"observe": "obs[0], obs[1], obs[2] = 0, 0, 0"}, "IndexError.*line 25, in observe"),
        ({"step": "while state[1] >= 0: state[1] = random.random()"}, "while loop.*line 21, in step"),
        ({"step": "state[1] = math.sqrt(1 - state[0])"}, "NaN"),
        ({"masked": True}, "no legal action"),
        ({"outcome": "0, state[0] == 10"}, r"obs\[0\] is 10 at step \d+, outside its bounds, 0 to 9"),
        ({"observe": "obs[0] = 1"}, r"obs\[1\] is not written"),
        ({"outcome": "0, False", "observe": "obs[:] = 0"}, "No episode ended"),
        (SHARED_ARRAY, "keeps state from one episode"),
    ],
)
def test_check_finds(parts, words):
    assert re.search(f"(?s)Problem: .*{words}", cli("check", task(**parts), status=1).stdout)


def test_the_example_passes_its_check_and_is_learned_about_as_well_as_its_baseline():
    file = ROOT / "examples" / "inventory.py"
    said = cli("check", f"task={file}:Inventory").stdout
    assert "steps/s" in said and said.endswith("No problem found.\n")
    rule = rlrun.train(f"task={file}:Inventory", "algo=scripted", f"algo.function={file}:reorder", "steps=1")
    learned = rlrun.train(f"task={file}:Inventory", "algo=ppo", "steps=2e5")
    assert learned.manifest["score"] > 0.95 * rule.manifest["score"] > 0


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ({"outcome": "np.random.random(), True"}, r"line 22.*numpy.random.random is not available"),
        ({"step": "print(state[0])"}, r"line 21.*print is not available"),
        ({"step": "self.pay += 1"}, r"all environments share self.pay"),
        ({"outcome": "False, 2.5"}, "a number and a bool"),
        ({"observe": "obs[0] = obs[1] = 0\n    def mask(self, state, legal): pass"}, "masked=True"),
    ],
)
def test_what_would_go_wrong_in_silence_is_refused(parts, message):
    with pytest.raises(rlrun.BadInput, match=message):
        rlrun.train(task(**parts), *BRIEF)


def test_a_value_that_is_written_only_at_the_start_is_found():
    cue = task(observe="obs[0] = state[0]\n        if state[0] == 0: obs[1] = 1")
    assert "obs[1] is not written" in cli("check", cue, status=1).stdout


def test_a_resume_refuses_a_table_that_has_changed():
    Path("prices.txt").write_text("1 2")
    settings = task(imports="PRICES = np.loadtxt('prices.txt')", outcome="PRICES[action], True")
    cli("train", settings, *BRIEF, "output=run")
    Path("prices.txt").write_text("1 3")
    assert "arrays have changed" in cli("resume", "run", "steps=20", status=2).stderr
