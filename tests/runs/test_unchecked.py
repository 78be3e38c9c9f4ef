"""Kernels do not check indices, so whatever a user or a file gives them is checked first."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import rlrun
from rlrun.contract.reading import Reading
from rlrun.envs.variation import varied_in
from rlrun.inspection.recorded import checked_transitions
from rlrun.jit import saved_state
from rlrun.tasks import Knowledge, Model, Space, Spaces
from rlrun.training.assembly import Assembly
from rlrun.training.plan import Plan
from rlrun.training.soundness import load_checked
from tests.support import QUICK, config_of


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return rlrun.train(*QUICK, "steps=300", "replay.capacity=200", f"output={tmp_path_factory.mktemp('sound')}/run")


@pytest.fixture
def run(original):
    return rlrun.load(shutil.copytree(original.path, "run"))


def rewrite(run, ending, value):
    arrays = dict(np.load(file := run.path / "checkpoints/last.npz"))
    arrays[next(name for name in arrays if name.endswith(ending))][...] = value
    np.savez(file, **arrays)


@pytest.mark.parametrize(
    ("ending", "value", "words"),
    [
        ("ring.link", 200, "links are out of range"),
        ("ring.link", -999, "links are out of range"),
        ("ring.action", 2, "actions are out of range"),
        ("ring.edges_made", 150, "rows, not 150"),
        ("state/batch.t", -1, "episode lengths"),
    ],
)
def test_a_resume_refuses_indices_that_are_out_of_range(run, ending, value, words):
    rewrite(run, ending, value)
    with pytest.raises(rlrun.BadInput, match=words):
        rlrun.resume(run.path, "steps=400")


LESSONS = "env.params.length={lessons: [{value: 0.4, progress: 0.5}, {value: 0.6}]}"


@pytest.mark.parametrize(
    ("settings", "changes", "words"),
    [
        (["algo=ppo"], {"rollout.order": 10**6}, "minibatches"),
        (["algo=sarsa"], {"path.newest": 99}, "states"),
        (["algo=sarsa"], {"path.action": 2}, "actions"),
        (["algo=sarsa", "basis=tiles"], {"features.indices": 2**31}, "features"),
        (["algo=sarsa", "basis=tiles"], {"traces.counts": -1}, "traces"),
        (["algo=q_sigma"], {"waiting": 99}, "waiting steps"),
        (["algo=reinforce"], {"waiting": -1}, "waiting steps"),
        (["algo=ppo", LESSONS], {"lessons": 2}, "lessons"),
        (["algo=ppo", "task=Nim"], {"seating.seat": 2}, "seats"),
        (["algo=ppo", "task=Nim"], {"seating.rival": 99}, "rivals"),
        (["algo=ppo", "task=FrozenLake-v1"], {"batch.asks": True, "batch.obs": 16}, "observations"),
        (["env=weiss", "algo=ppo"], {"ring.open_legal": 60_000}, "legal actions"),
    ],
)
def test_each_kind_of_index_in_a_checkpoint_is_held_to_its_range(settings, changes, words):
    if "env=weiss" in settings:
        pytest.importorskip("weiss_sim", reason="needs the weiss extra")
    parts = Assembly(Plan(config_of("tuned=none", *settings), Path.cwd()))
    groups = {"state": {name: array.copy() for name, array in saved_state(parts.stateful).items()}, "pool": {}}
    load_checked(parts, groups.get)
    for ending, value in changes.items():
        next(array for name, array in groups["state"].items() if name.endswith(ending))[...] = value
    with pytest.raises(ValueError, match=f"its {words} are out of range"):
        load_checked(parts, groups.get)


def test_a_store_that_has_wrapped_round_cannot_be_enlarged_by_an_edit(run):
    file = run.path / "config.yaml"
    file.write_text(file.read_text().replace("capacity: 200", "capacity: 900"))
    with pytest.raises(rlrun.BadInput, match=r"config\.yaml"):
        rlrun.resume(run.path, "steps=400")


def test_weights_must_be_finite_and_fit_the_settings(run):
    run.config["net"]["hidden"] = [16, 32]
    with pytest.raises(rlrun.BadInput, match="weights do not fit"):
        run.policy()
    rewrite(run, "policy/encoder.mean", np.nan)
    for use in run.policy, lambda: rlrun.train(*QUICK, f"init_from={run.path}"):
        with pytest.raises(rlrun.BadInput, match=r"encoder\.mean .* not finite"):
            use()


@pytest.mark.parametrize(
    ("obs", "legal", "words"),
    [
        ([[1e39] * 4], None, "too large for float32"),
        ([[0] * 4], [[1, 2]], "not ids"),
        ([[0] * 4], [[np.nan, 0]], "mask"),
    ],
)
def test_a_policy_refuses_what_a_cast_would_change(original, obs, legal, words):
    with pytest.raises(ValueError, match=words):
        original.policy().act(obs, legal)


BOARD = Spaces(Space.box([0], [1]), Space.discrete(2), masked=True)
ROWS = {
    "step": [1, 2, 3], "env": [0, 0, 0], "episode": [0, 0, 1], "t": [0, 1, 0], "obs": [[0.0]] * 3, "action": [0, 1, 0],
    "legal": [[True, False], [True, True], [True, True]], "reward": [0.0] * 3, "terminated": [False, True, False],
    "truncated": [False] * 3, "final_obs": [None, [1.0], None], "param_size": [2.0, 2.0, 5.0],
}  # fmt: skip


def recorded(columns):
    Path("trajectories").mkdir(exist_ok=True)
    pd.DataFrame(columns).to_parquet("trajectories/part-00000000.parquet")
    return list(checked_transitions(Path(), BOARD, varied_in({"size": {"uniform": [2, 5]}}), 1))


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"action": [1, 1, 0]}, "not legal"),
        ({"action": [0, 2, 0]}, "not one of the task's"),
        ({"env": [0, 0, 1]}, "past env.num_envs"),
        ({"t": [0, 1, 2]}, "lacks its first row"),
        ({"t": [1, 2, 0]}, "lacks its first row"),
        ({"t": [0, None, 0]}, "column t has blanks"),
        ({"obs": [[0.0], None, [0.0]]}, "each row needs an obs"),
        ({"obs": [[0.0, 0.0]] * 3}, "do not fit"),
        ({"param_size": [2.0, 2.0, 1e9]}, "outside the range"),
        ({"reward": None}, "no column 'reward'"),
    ],
)
def test_trajectories_are_checked_before_they_are_played(changes, words):
    assert recorded(ROWS)[0]["action"].tolist() == [[0], [1], [0]]
    with pytest.raises(rlrun.BadInput, match=words):
        recorded({name: values for name, values in (ROWS | changes).items() if values})


@pytest.mark.parametrize(
    "changes",
    [
        {"next_states": np.full((2, 1, 1), 2)},
        {"next_states": np.full((2, 1, 1), -1)},
        {"next_states": np.full((2, 1, 1), 0.5)},
        {"rewards": np.zeros((1, 1, 1))},
        {"rewards": np.full((2, 1, 1), np.nan)},
        {"starts": np.array([0.0, 0, 1])},
        {"starts": np.array([2.0, -1])},
    ],
)
def test_a_model_is_checked_however_it_is_made(changes):
    model = Model.of([1, 0], 1, lambda state, _: [(1, 1, 0, state == 1)])
    with pytest.raises(ValueError, match=r"a model needs|must lead to states"):
        replace(model, **changes)


@pytest.mark.parametrize(
    "given",
    [{"policy": [np.nan, 1]}, {"behavior": [2, -1]}, {"policy": [[0.5], [0.5]]}, {"features": np.zeros((2, 0))}],
)
def test_knowledge_is_checked(given):
    with pytest.raises(ValueError, match=next(iter(given))):
        Knowledge(**given)


def test_a_reading_must_lie_within_the_observation():
    with pytest.raises(rlrun.BadInput, match="does not fit its 1 entries"):
        replace(BOARD, reading=Reading([0], [1.0], [[1]], [7]))
