"""Parameters that are drawn for each episode, and curricula."""

import gymnasium
import numpy as np
import pytest

import rlrun
from tests.support import assert_same_run

RANDOM = "algo=random", "eval.every=0", "env.num_envs=3"


@pytest.mark.parametrize("pool", [("env=batched",), ("env=gym",), ("env=gym", "env.workers=2")])
def test_each_episode_has_the_value_that_is_recorded(pool):
    settings = *pool, *RANDOM, "task=Pendulum-v1", "env.params.g={uniform: [2.0, 20]}", "env.max_steps=4"
    run = rlrun.train(*settings, "steps=60", "eval.episodes=2", "output=whole")
    rows = run.trajectories.merge(run.episodes[["episode", "param_g"]], on="episode", suffixes=("", "_of_episode"))
    assert run.episodes.param_g.nunique() == 15 and (rows.param_g == rows.param_g_of_episode).all()
    for row in rows.query("truncated").itertuples():
        theirs = gymnasium.make("Pendulum-v1", g=row.param_g).unwrapped
        theirs.state = np.array([np.arctan2(row.obs[1], row.obs[0]), row.obs[2]], float)
        np.testing.assert_allclose(row.final_obs, theirs.step(row.action)[0], atol=1e-5)
    assert run.manifest["exact"] and run.verify().difference is None
    rlrun.train(*settings, "steps=30", "schedule_steps=60", "eval.episodes=2", "output=split")
    rlrun.resume("split", "steps=60")
    assert_same_run("whole", "split")


def test_samplers_have_their_distributions():
    samplers = (
        "length={ranges: [[1, 2], [5, 8]]}",
        "gravity={gaussian: [10, 2]}",
        "tau={gaussian: [1, 1], within: [1, 9]}",
    )
    given = (f"env.params.{each}" for each in samplers)
    drawn = rlrun.train(*RANDOM, *given, "env.max_steps=1", "steps=2e4", "eval.episodes=0").episodes
    assert drawn.param_length.between(1, 2).mean() == pytest.approx(1 / 4, abs=0.01)
    assert (drawn.param_length.between(1, 2) | drawn.param_length.between(5, 8)).all()
    # A Gaussian that is cut off at 3 deviations keeps 0.9866 of its own, and half of one has the mean sqrt(2 / pi).
    assert (drawn.param_gravity.mean(), drawn.param_gravity.std()) == pytest.approx((10, 1.973), abs=0.04)
    assert drawn.param_tau.mean() == pytest.approx(1 + np.sqrt(2 / np.pi), abs=0.015)
    assert abs(drawn.param_length.corr(drawn.param_gravity)) < 0.03


def test_lessons_end_on_reward_or_progress_and_evaluations_play_the_last():
    lessons = "{value: 1, reward: -100}, {value: 2, reward: 100, progress: 0.5}, {value: {uniform: [3, 4]}}"
    curriculum = f"env.params.length={{lessons: [{lessons}], min_episodes: 20}}"
    run = rlrun.train("algo=random", "task=TMaze", curriculum, "steps=4000", "eval.episodes=40")
    lengths, metrics = run.episodes.param_length, run.metrics
    assert (lengths == 1).sum() == 21  # The last had begun by the time that the twentieth was counted.
    assert 2000 <= run.episodes.step[lengths == 2].max() <= 2080 and set(lengths) == {1, 2, 3, 4}
    assert metrics.lesson_length.is_monotonic_increasing and set(metrics.lesson_length) == {0, 1, 2}
    assert set(run.evals.param_length) == {3, 4} and run.evaluate().mean() == run.manifest["score"]
    assert set(run.play("eval.lesson=1")["param_length"]) == {2} and run.verify().difference is None


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (["env.params.length={uniform: [-1, 1]}"], "length must be a number"),
        (["env.params.length={uniform: [2, 1]}"], r"a range is \[low, high\]"),
        (["env.params.length={gaussian: [1]}"], "must be"),
        (["env.params.length={lessons: [{value: 1}, {value: 2}]}"], "needs a reward or a progress"),
        (["env.params.length={lessons: [{value: 1, rewrd: 3}, {value: 2}]}"], "Did you mean"),
        (["task=Catch", "env.params.rows={uniform: [5, 9]}"], "changes the spaces"),
        (["eval.lesson=current"], "only if"),
    ],
)
def test_refusals(overrides, message):
    with pytest.raises(rlrun.BadInput, match=message):
        rlrun.train(*overrides)


def test_progress_alone_needs_no_count_of_episodes_and_a_float_argument_draws_fractions(caplog):
    lessons = "env.params.g={lessons: [{value: 2, progress: 0.5}, {value: {uniform: [0, 1]}, reward: 1}, {value: 10}]}"
    run = rlrun.train(
        "algo=random", "env=gym", "task=Pendulum-v1", lessons, "env.num_envs=1", "steps=1200", "eval.episodes=0"
    )
    drawn = run.episodes.param_g.tolist()
    assert drawn[:3] == [2] * 3 and all(0 < each < 1 for each in drawn[4:])
    assert "env.params.g at lesson 1 of 0 to 2" in caplog.text
    with pytest.raises(rlrun.BadInput, match="normal is no sampler"):
        rlrun.train("algo=random", "env=gym", "task=Pendulum-v1", "env.params.g={normal: [10, 2]}")
