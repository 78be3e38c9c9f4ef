"""Tasks from other people's packages."""

from pathlib import Path

import gymnasium
import numpy as np
import pytest

import rlrun
from tests.support import assemble, config_of

RANDOM = "algo=random", "eval.episodes=0"


@pytest.fixture
def ale():
    return pytest.importorskip("ale_py", reason="needs the atari extra")


def opened(*overrides):
    config = config_of(*overrides)
    return config.env.open(config.run.task, Path(), config.pipeline)


def test_atari_without_its_randomness_is_ales_own_game_pooled_over_four_frames(ale):
    plain = "pipeline.noops=0", "env.params.repeat_action_probability=0", "pipeline.resize=null", "pipeline.stack=1"
    run = rlrun.train("task=ALE/Breakout-v5", *plain, *RANDOM, "steps=450")
    theirs = gymnasium.make("ALE/Breakout-v5", frameskip=1, repeat_action_probability=0, obs_type="grayscale")
    assert len(run.episodes) and run.episodes.terminated.all()
    for row in run.trajectories.itertuples():
        if row.t == 0:
            obs, _ = theirs.reset(seed=0)
        np.testing.assert_array_equal(row.obs, obs.ravel())
        steps = [theirs.step(row.action) for _ in range(4)]
        obs = np.maximum(steps[-1][0], steps[-2][0])
        assert (row.reward, row.terminated) == (sum(step[1] for step in steps), steps[-1][2])


@pytest.mark.parametrize("game", ["Seaquest", "MsPacman"])
def test_an_atari_game_follows_from_its_seed_whatever_was_played_before(ale, game):
    run = rlrun.train(f"task=ALE/{game}-v5", *RANDOM, "steps=360", "env.max_steps=480")
    env, games = run.environment(), []
    for episode in run.episodes[::-1].itertuples():
        rows = run.trajectories.query(f"episode == {episode.episode}")
        seen = [env.reset(seed=episode.episode_seed)[0], *(env.step(action)[0] for action in rows.action)]
        np.testing.assert_array_equal(np.reshape(seen, (121, -1)), [*rows.obs, rows.final_obs.iloc[-1]])
        env.reset(seed=episode.episode_seed)
        games.append([env.step(t % 5)[0] for t in range(100)][-1].tobytes())
    assert len(set(games)) > 1 and run.manifest["exact"]
    env.close()


@pytest.mark.parametrize("pool", ["gym", "envpool"])
def test_learners_see_lives_and_clipped_rewards_while_tables_keep_whole_games(ale, pool):
    pytest.importorskip(pool.replace("gym", "gymnasium"), reason="needs the envpool extra")
    learner = "net=simple", "net.hidden=[16]", "algo.batch_size=2", "algo.train_every=100", "replay.capacity=2000"
    run = rlrun.train(
        "task=ALE/SpaceInvaders-v5",
        f"env={pool}",
        "tuned=none",
        *learner,
        "algo.epsilon_end=1",
        "steps=1100",
        "eval.episodes=0",
    )
    game, rows = run.episodes.iloc[0], run.trajectories.query("episode == 0")
    assert game.episode_return == rows.reward.sum() and rows.reward.max() >= 5 and rows.terminated.sum() == 1
    with np.load(run.path / "checkpoints/last.npz") as saved:
        rewards, links, frames = (
            saved[f"state/learner.replay.ring.{name}"][: len(rows)] for name in ("reward", "link", "obs")
        )
    assert rewards.tolist() == rows.reward.clip(upper=1).tolist() and np.count_nonzero(links == -1) in (3, 4)
    np.testing.assert_array_equal(frames, np.stack(rows.obs)[:, -84 * 84 :])
    assert frames.dtype == np.uint8 and run.metrics.updates.iloc[-1] == 1
    assert run.policy().act(rows.obs[:3]).shape == (3,)


def test_a_million_atari_frames_take_7_gb(ale):
    config = config_of("task=ALE/Pong-v5", "replay.capacity=1000")
    parts = assemble("task=ALE/Pong-v5", "replay.capacity=1000")
    parts.pool.close()
    assert 7.0e9 < type(parts.learner.replay.ring).bytes_needed(parts.batch, 10**6, 0) < 7.1e9
    assert (config.names["env"], config.names["net"]) == ("gym", "nature_cnn")


def test_minatar_needs_no_registration_and_its_sticky_action_ends_with_the_episode():
    pytest.importorskip("minatar", reason="needs the minatar extra")
    run = rlrun.train("task=MinAtar/Breakout-v1", "env.params.sticky_action_prob=0.9", *RANDOM, "steps=300")
    assert run.manifest["exact"] and run.trajectories.obs[0].dtype == bool
    assert run.verify().difference is None
    env = run.environment()
    for episode in run.episodes[::-1].itertuples():
        rows = run.trajectories.query(f"episode == {episode.episode}")
        env.reset(seed=episode.episode_seed)
        assert [env.step(action)[0] for action in rows.action][-1].ravel().tolist() == rows.final_obs.iloc[-1].tolist()
    env.close()


def test_mujoco_resumes_exactly_with_its_infos():
    pytest.importorskip("mujoco", reason="needs the mujoco extra")
    run = rlrun.resume(rlrun.train("env=gym", "task=HalfCheetah-v5", *RANDOM, "steps=150").path, "steps=200")
    assert run.manifest["exact"] and run.verify().difference is None
    parts = run.metrics.info_reward_forward + run.metrics.info_reward_ctrl
    np.testing.assert_allclose(parts, run.trajectories.reward.to_numpy().reshape(2, -1).mean(1), rtol=1e-5)


@pytest.mark.parametrize(
    ("overrides", "words"),
    [
        (["task=Pnog-v5"], "Did you mean Pong-v5"),
        (["env.params.seed=1"], "sets env.params.seed itself"),
        (["task=Pong-v5", "env.params.episodic_life=true"], "would change the scores"),
        (["env.params.colour=1"], "could not be made"),
        (["task=TicTacToe-v1"], "several players"),
        (["env.max_faults=1"], "no effect"),
    ],
)
def test_envpools_refusals(overrides, words):
    pytest.importorskip("envpool", reason="needs the envpool extra")
    with pytest.raises(rlrun.BadInput, match=words):
        opened("env=envpool", *overrides)
