"""The example of docs/own_algorithm.md, and the mistakes that a user can make in such a file."""

import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest

import rlrun
from rlrun.config.compose import compose_run
from rlrun.config.library import Library
from rlrun.config.overrides import parse
from rlrun.trainers import loop
from tests.support import ROOT, assert_same_run, cli, config_of, probe

EXAMPLE = ROOT / "examples/munchausen.py"
ALGO = "algo=my code/mine.py:Munchausen"
BRIEF = "algo.learning_starts=100", "eval.episodes=3", "eval.every=200", "schedule_steps=600", "threads=1"
TINY = """
from rlrun import algorithms as rl

@rl.dataclass
class Mine(rl.AlgorithmSettings):
    push: int = rl.setting(1, "The action.", least=0, most=9)

    def learner(self, supplies):
        return Pusher(supplies.batch, self.push)

@rl.compiled
@rl.dataclass
class Pusher(rl.Agent):
    batch: rl.Batch
    push: int

    @rl.kernel
    def act(self):
        self.batch.action[0, 0] = self.push
"""


@pytest.fixture
def mine():
    Path("my code").mkdir()
    return Path(shutil.copy(EXAMPLE, "my code/mine.py"))


def test_the_example_learns_cartpole_in_the_compiled_loop(monkeypatch):
    monkeypatch.setattr(loop, "advance", lambda *_: pytest.fail("the loop ran in Python"))
    run = rlrun.train(f"algo={EXAMPLE}:Munchausen", "steps=50000", "seed=10", "eval.episodes=20", "eval.every=0")
    assert run.episodes.episode_return[:20].mean() < 40 and run.manifest["score"] > 300
    assert run.policy().act([[0, 0, -0.1, -1], [0, 0, 0.1, 1]]).tolist() == [0, 1]
    with pytest.raises(pytest.fail.Exception, match="ran in Python"):
        rlrun.train("env=gym", "algo=random", "steps=10")


def test_it_resumes_exactly_from_any_folder_unless_its_file_has_changed(mine, monkeypatch):
    whole, half = (rlrun.train(ALGO, *BRIEF, f"steps={steps}", f"output={steps}") for steps in (600, 300))
    mine = mine.absolute()
    monkeypatch.chdir(whole.path)
    assert_same_run(whole.path, rlrun.resume(half.path, "steps=600").path)
    assert whole.evaluate().mean() == whole.manifest["score"] and np.isfinite(whole.policy().value([[0] * 4]))
    mine.write_text(mine.read_text().replace("0.9,", "0.8,"))
    with pytest.raises(rlrun.BadInput, match="The files behind algo have changed"):
        rlrun.resume(half.path, "steps=900")


def test_a_study_finds_it_and_its_first_weights_from_any_folder(mine, monkeypatch, tmp_path_factory):
    rlrun.train(ALGO, *BRIEF, "steps=200", "output=first")
    library = Library(home=Path.cwd())
    monkeypatch.chdir(tmp_path_factory.mktemp("elsewhere"))
    assert compose_run(parse([ALGO, "init_from=first", "algo.bonus=0.5"]), library).algo.bonus == 0.5


def test_a_sweep_gives_it_its_own_settings_and_a_report_never_imports_it(mine):
    axes = f"{ALGO},random", "algo.bonus=0,0.5", "steps=300", "launcher.jobs=1"
    cli("train", "-m", *axes, *BRIEF, "output=sweep")
    mine.write_text("raise SystemExit('imported')")
    groups = json.loads(cli("report", "sweep", "--format", "json").stdout)["groups"]
    found = {(group["settings"]["algo"], group["settings"].get("algo.bonus")) for group in groups}
    assert found == {("mine.py:Munchausen", 0), ("mine.py:Munchausen", 0.5), ("random", None)}


def test_it_can_be_a_module_or_an_option_with_a_preset(mine):
    shutil.copy(mine, "packaged_munchausen.py")
    assert config_of("algo=packaged_munchausen:Munchausen", "algo.bonus=0.5").algo.bonus == 0.5
    for name, text in {"algo/mdqn": f"name: {mine}:Munchausen", "tuned/mdqn/CartPole-v1": "algo.bonus: 0.2"}.items():
        Path("conf", name).parent.mkdir(parents=True)
        Path(f"conf/{name}.yaml").write_text(text)
    assert config_of("algo=mdqn").algo.bonus == 0.2


def test_list_shows_what_it_combines_with(mine):
    marks = dict(line.split() for line in cli("list", ALGO).stdout.splitlines()[2:] if line)
    assert [marks[row] for row in ("algo=", "replay=prioritized", "memory")] == ["Munchausen", "yes", "-"]


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("algo.bonus=2", "algo.bonus must be a number (at least 0 and at most 1)"),
        ("algo.bonsu=1", "Did you mean algo.bonus?"),
        ("algo.double=false", "It belongs to algo=dqn"),
        ("task=Pendulum-v1", "cannot take the continuous actions"),
        ("net.memory=gru", "cannot take net.memory"),
        ("trainer=threaded", "cannot take trainer=threaded"),
        ("algo=my code/mine.py:Learner", "must name the class of its settings"),
        ("algo=my code/mine.py:Munchhausen", "Did you mean Munchausen?"),
    ],
)
def test_its_settings_are_checked(mine, override, message):
    with pytest.raises(rlrun.BadInput, match=re.escape(message)):
        rlrun.train(ALGO, override)


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("@rl.dataclass\nclass Mine", "class Mine", "needs the decorator @dataclass"),
        ("def learner", "def teacher", "needs a method learner(self, supplies)"),
        ("push: int = rl.setting(1, ", "name: int = rl.setting(1, ", "none may be called name"),
        ("supplies.batch", "supplies.bunch", "mine.py, line 9"),
        ("@rl.compiled\n", "", "Pusher needs the decorator @compiled"),
        ("@rl.kernel", "", "Pusher.act needs the decorator @kernel"),
        ("= self.push", "= self.shove", "line 19, in act, cannot be compiled: shove is not a field"),
        ("= self.push", "= 0\n    @rl.kernel\n    def update(self): pass", "Pusher.update must return a bool"),
        ("= self.push", "= 0\n    def metrics(self): return {}", "must have updates and lr"),
        ("= self.push", "= 0\n    def weights(self): return {'w': rl.zeros(1)}", "actor() in its settings"),
    ],
)
def test_a_mistake_is_refused_in_two_lines_with_nothing_written(right, wrong, message):
    Path("mine.py").write_text(TINY.replace(right, wrong))
    with pytest.raises(rlrun.BadInput, match=re.escape(message)) as refusal:
        rlrun.train("algo=mine.py:Mine")
    assert str(refusal.value).count("\n") <= 1 and list(Path().iterdir()) == [Path("mine.py")]


def test_a_default_without_its_type_is_refused(mine):
    mine.write_text(mine.read_text().replace("    def learner(", "    gamma = 0.5\n\n    def learner("))
    with pytest.raises(rlrun.BadInput, match="gamma needs its type"):
        rlrun.train(ALGO)


def test_an_index_out_of_range_fails_the_run_with_its_line():
    Path("mine.py").write_text(TINY.replace("[0, 0]", "[self.push, 0]"))
    errors = cli("train", "algo=mine.py:Mine", *probe("Chain", "gym"), status=1).stderr
    assert "line 19, in act" in errors and "IndexError" in errors and "supervisor.py" not in errors
