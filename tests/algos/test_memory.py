import numpy as np
import pytest

import rlrun
from tests.support import assert_same_run, probe

MAZE = "task=TMaze", "env.params.length=3", "tuned=none", "net.hidden=[16,16]", "eval.episodes=40", "eval.every=0"
LEARNERS = {
    # Episodes take 4 steps, so with these rollouts most lie across an edge.
    "ppo": ("algo=ppo", "algo.rollout=7", "env.num_envs=16", "algo.batch_size=56", "algo.entropy_weight=0.1"),
    "a2c": ("algo=a2c", "algo.rollout=7", "algo.lr=5e-3", "algo.shared=true", "algo.entropy_weight=0.01"),
    "nstep_q": ("algo=nstep_q", "algo.rollout=7", "algo.lr=3e-3", "algo.target_every=200"),
    "pqn": ("algo=pqn", "algo.rollout=7", "algo.batch_size=56", "algo.lr=3e-3"),
    "dqn": ("algo=dqn", "algo.lr=3e-3", "algo.train_every=16", "algo.burn_in=2", "algo.dueling=true"),
}


def learner(name, memory="gru"):
    return *MAZE, *LEARNERS[name], f"net.memory={memory}", "net.memory_size=16", "net.sequence=7", "schedule_steps=3e4"


@pytest.mark.parametrize(("name", "memory"), [*((name, "gru") for name in LEARNERS), ("ppo", "lstm")])
def test_a_cue_is_recalled_over_a_rollouts_edge_and_a_resume_is_exact(name, memory):
    run = rlrun.train(*learner(name, memory), "steps=3e4")
    assert run.manifest["score"] > 3.9
    stopped = rlrun.train(*learner(name, memory), "steps=5001", "record.metrics_every=100")
    assert_same_run(run.path, rlrun.resume(stopped.path, "steps=3e4").path)


def test_without_memory_it_is_a_guess():
    run = rlrun.train(*MAZE, *LEARNERS["ppo"], "steps=3e4", "eval.episodes=400")
    assert (run.evals.episode_return > 0).mean() < 0.6


@pytest.mark.parametrize("name", ["ppo", "dqn"])
def test_the_policy_carries_its_memory_explicitly_and_no_episode_affects_the_next(name):
    run = rlrun.train(*learner(name), "steps=3e4", "eval.episodes=200")  # Over 128, so some rows play twice.
    policy, env, returns = run.policy(), run.environment(), []
    for seed in run.evals.episode_seed:
        obs, memory, total, over = env.reset(seed=seed)[0], None, 0, False
        while not over:
            value = policy.value([obs], memory=memory)
            actions, memory = policy.step([obs], memory)
            obs, reward, terminated, truncated, _ = env.step(actions[0])
            total, over = total + reward, terminated or truncated
        returns.append(total)
    assert returns == run.evals.episode_return.tolist() and value == pytest.approx(4, abs=0.5)
    assert memory.shape == (1, policy.memory_size) == (1, 32 if name == "ppo" else 16)
    with pytest.warns(UserWarning, match="Use step"):
        policy.act([obs])
    with pytest.raises(ValueError, match="memory must"):
        policy.step([obs], np.zeros((1, 3)))


def test_an_episode_begins_with_an_empty_memory():
    run = rlrun.train(*learner("dqn"), "steps=2000")
    with np.load(run.path / "checkpoints/last.npz") as saved:
        assert (saved["state/learner.replay.ring.memory"].any(axis=1) == (run.trajectories.t > 0)).all()


@pytest.mark.parametrize("name", ["ppo", "pqn", "dqn"])
def test_masks_and_time_limits_hold_with_memory(name):
    common = *LEARNERS[name], "tuned=none", "net.hidden=[16,16]", "net.memory=gru", "algo.gamma=0.9", "eval.every=0"
    forced = rlrun.train(*probe("Forced"), *common, "steps=2e4")
    assert forced.trajectories.reward.max() == 0
    assert forced.policy().value([[0]]) == pytest.approx(-0.9, abs=0.05)
    endless = rlrun.train(*probe("Endless"), *common, "steps=6e4", "algo.lr_end=1e-4")
    assert endless.policy().value([[0]]) == pytest.approx(10, abs=1)


@pytest.mark.parametrize(
    ("overrides", "words"),
    [
        (["algo=sac", "net.memory=gru"], "algo=sac cannot take net.memory"),
        (["algo.burn_in=3"], "only if net.memory"),
        (["net.sequence=3"], "only if net.memory"),
        (["task=Catch", "net=nature_cnn"], "too small"),
        (["task=Catch", "net=board", "net.channels=[20]"], "multiples of 16"),
        (["algo=random", "pipeline.scale=2"], "one that learns"),
    ],
)
def test_refusals(overrides, words):
    with pytest.raises(rlrun.BadInput, match=words):
        rlrun.train(*overrides)
