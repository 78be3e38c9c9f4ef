"""Spaces with parts, wrappers, infos and workers."""

from pathlib import Path

import numpy as np
import psutil
import pyarrow.parquet as pq
import pytest

import rlrun
from tests.support import PROBES, QUICK, assert_same_run, probe, python, saved_steps, spawn, wait_until

BRIEF = "algo=random", "eval.episodes=2", "eval.every=0"


def test_a_picture_a_vector_and_a_choice_in_one_dict_are_all_learned_from():
    learner = "net=board", "net.hidden=[32]", "algo.lr=3e-3", "steps=3000", "eval.episodes=50", "eval.every=0"
    run = rlrun.train(*probe("Mixed", "gym"), *QUICK, *learner)
    assert run.manifest["score"] == 1
    first, policy = run.trajectories.obs[0], run.policy()
    assert (first["board"].dtype, first["extras"]["0"].dtype) == (np.uint8, np.float64) and first["extras"]["1"] >= 5
    assert str(first) == str(run.trajectories.final_obs[0]) and run.verify().difference is None

    boards = np.zeros((2, 4, 5, 1), np.uint8)
    boards[0, 0, 0] = boards[1, -1, -1] = 255
    obs = {"board": boards, "extras": ([[1001, 1000], [999, 1000]], [5, 6])}
    assert policy.act(obs).tolist() == [2, 5]
    won = run.trajectories.query("reward == 1")
    assert policy.act(won.obs).tolist() == won.action.tolist()
    for wrong, words in ({"board": boards}, "extras"), (obs | {"board": boards / 2}, "unscaled"):
        with pytest.raises(ValueError, match=words):
            policy.act(wrong)

    rlrun.resume(
        rlrun.train(*probe("Mixed", "gym"), *QUICK, *learner, "steps=700", "schedule_steps=3000", "output=b").path,
        "steps=3000",
    )
    assert_same_run(run.path, "b", ["episodes"])


def test_a_scripted_rule_gets_a_tuple_as_the_task_gives_it():
    Path("rule.py").write_text("def hit(obs):\n    assert type(obs) is tuple\n    return int(obs[0] < 17)")
    run = rlrun.train("env=gym", "task=Blackjack-v1", "algo=scripted", "algo.function=rule.py:hit", "steps=50")
    assert run.trajectories.action.tolist() == [obs["0"] < 17 for obs in run.trajectories.obs]


def test_wrappers_apply_in_order_with_their_arguments_in_training_and_evaluation():
    wrappers = f"env.wrappers=[{{name: ClipReward, max_reward: 0.5}}, '{PROBES}:Doubled', TimeAwareObservation]"
    run = rlrun.train("env=gym", wrappers, "env.max_steps=4", *BRIEF, "steps=8", "env.workers=1")
    assert run.manifest["score"] == 4 and run.trajectories.reward.tolist() == [1] * 8
    assert [obs[-1] for obs in run.trajectories.obs] == [0, 1, 2, 3] * 2
    assert "env.wrappers" in run.manifest["input_hashes"]


@pytest.mark.parametrize(
    ("override", "words"),
    [
        ("env.wrappers=[TimeAwareObservaton]", "Did you mean TimeAwareObservation"),
        ("env.wrappers=[NormalizeObservation]", "normalize.obs"),
        ("env.wrappers=[{name: ClipReward, most: 1}]", "env.wrappers.*most"),
        ("env.wrappers=[{factor: 1}]", "needs a name"),
        ("env.workers=2", "Raise env.num_envs"),
        ("pipeline=atari", "games of ALE"),
        ("pipeline.grey=true", "shows none"),
        ("net=simple", "needs a picture"),
        ("task=ALE/Pang-v5", "Did you mean ALE/Pong-v5|needs rlrun's atari extra"),
    ],
)
def test_refusals(override, words):
    with pytest.raises(rlrun.BadInput, match=words):
        rlrun.train("env=gym", override)
    assert not Path("outputs").exists()


def test_numbers_in_info_become_metrics_even_if_they_come_late():
    common = *probe("Unlucky", "gym"), "env.params.fault=none", *BRIEF, "record.metrics_every=2", "checkpoint.seconds=0"
    whole = rlrun.train(*common, "steps=12")
    assert whole.metrics.info_t.tolist() == [1.5, 3.5] * 3 and "info_name" not in whole.metrics
    np.testing.assert_array_equal(whole.metrics.info_last_action[1::2], whole.trajectories.action[3::4])
    assert whole.metrics.info_last_action[::2].isna().all()
    assert len({pq.read_schema(part) for part in (whole.path / "metrics").iterdir()}) == 1
    assert_same_run(whole.path, rlrun.resume(rlrun.train(*common, "steps=3").path, "steps=12").path)


def test_workers_change_no_result_and_resume_exactly():
    common = (
        "env=gym",
        "task=Taxi-v4",
        *QUICK,
        "env.num_envs=5",
        "env.max_steps=30",
        "eval.every=0",
        "schedule_steps=900",
    )
    alone, others = rlrun.train(*common, "steps=900"), psutil.Process().children()  # Such as a resource tracker.
    shared = rlrun.resume(rlrun.train(*common, "steps=415", "env.workers=3").path, "steps=900")
    assert_same_run(alone.path, shared.path)
    assert len(rlrun.compare(alone.path, shared.path).groups) == 1 and psutil.Process().children() == others


def test_workers_serve_a_script_that_has_no_main_guard_and_registers_its_own_class():
    source = """
import gymnasium, rlrun
from gymnasium.envs.classic_control import CartPoleEnv
class Mine(CartPoleEnv):
    pass
gymnasium.register("Mine-v0", Mine, max_episode_steps=3)
print(rlrun.train("env=gym", "task=Mine-v0", "env.workers=1", "algo=random", "steps=9").manifest["score"])
"""
    assert python(source) == "3.0"


def test_workers_end_with_a_run_that_is_killed_even_in_mid_step():
    settings = "env.params.fault=stuck", "env.params.every=1", "env.workers=2", "env.num_envs=2", "output=run"
    process = spawn("train", *probe("Unlucky", "gym"), *BRIEF, *settings)
    wait_until(lambda: saved_steps("run") == 0, process)
    workers = psutil.Process(process.pid).children()
    process.kill()
    process.communicate(timeout=30)  # They hold its standard error open for as long as they live.
    assert len(workers) == 2


def test_wrappers_are_never_dropped_from_an_evaluation():
    with pytest.raises(rlrun.BadInput, match="part of the task"):
        rlrun.train("env=gym", "env.wrappers=[{name: ClipReward, max_reward: 0.5}]", "eval.env=batched")


def test_gymnasiums_own_limit_can_be_a_parameter():
    run = rlrun.train("env=gym", "algo=random", "env.params.max_episode_steps=5", "steps=20", "eval.episodes=0")
    assert set(run.episodes.episode_length) == {5}
