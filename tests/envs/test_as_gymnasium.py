"""The built-in tasks, as other libraries see them."""

import copy
import pickle
import warnings

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import rlrun
from rlrun.envs.tasks import TASKS
from rlrun.registration import TIME_LIMITS, id_of
from tests.support import python


@pytest.mark.parametrize("task", TASKS)
def test_each_passes_gymnasiums_checker_and_its_vector_agrees_with_it(task):
    env = gymnasium.make(id_of(task), render_mode="rgb_array")
    with warnings.catch_warnings(record=True) as caught:
        check_env(env.unwrapped)
    assert not [w for w in caught if "infinity" not in str(w.message) and "symmetric" not in str(w.message)]
    assert TIME_LIMITS[task] in (None, TASKS[task]().max_steps)

    vector = gymnasium.make_vec(id_of(task), 3)
    vector.action_space.seed(0)
    np.testing.assert_array_equal(vector.reset(seed=5)[0][2], env.reset(seed=7)[0])
    first, ended = env.render(), False
    while not ended:
        actions = vector.action_space.sample()
        theirs, ours = vector.step(actions)[:4], env.step(actions[2])[:4]
        np.testing.assert_equal([column[2] for column in theirs], list(ours))
        assert theirs[0] in vector.observation_space
        ended = ours[2] or ours[3]
    assert first.dtype == np.uint8 and (first != env.render()).any()
    _, rewards, terminated, truncated, _ = vector.step(actions)
    assert (rewards[2], terminated[2], truncated[2]) == (0, False, False)


@pytest.mark.parametrize("imports", ["rlrun, gymnasium", "gymnasium, rlrun"])
def test_the_ids_are_there_in_either_order_of_imports(imports):
    assert (
        python(f"import {imports}; print(gymnasium.make('rlrun/Catch-v0', rows=7).observation_space.shape)")
        == "(7, 5, 1)"
    )


def test_an_episode_seed_gives_the_recorded_episode_and_misuse_raises():
    run, env = rlrun.train("algo=random", "steps=100", "eval.episodes=0"), gymnasium.make("rlrun/CartPole-v1").unwrapped
    with pytest.raises(gymnasium.error.ResetNeeded):
        env.step(0)
    obs, _ = env.reset(seed=int(run.episodes.episode_seed[1]))
    assert obs.tolist() == run.trajectories.query("episode == 1").obs.iloc[0].tolist()
    with pytest.raises(ValueError, match="not from 0 to 1"):
        env.step(2)


def test_the_maze_shows_its_cue_once_and_pays_as_described():
    env, paid = gymnasium.make("rlrun/TMaze-v0", length=2), set()
    for seed in range(10):
        north = env.reset(seed=seed)[0][0]
        steps = [env.step(action) for action in (3, 1, 0, 1, 1, 0)]
        assert [step[1] for step in steps] == [-0.1, 0, -0.1, 0, -0.1, 4 if north else -4]
        assert [step[0].tolist() for step in steps[:5]] == [[0, 0, 1, 0]] * 3 + [[0, 0, 0, 1]] * 2
        assert [step[2] for step in steps] == [False] * 5 + [True]
        paid.add(steps[-1][1])
    assert paid == {4, -4}


def test_the_detour_pays_only_past_both_walls():
    env, (north, east, south) = gymnasium.make("rlrun/Detour-v0", size=6), range(3)
    env.reset(seed=0)
    assert [env.step(east)[0][0] for _ in range(2)] == pytest.approx([0.2, 0.2])
    steps = [env.step(action) for action in [north] * 4 + [east] * 3 + [south] * 3 + [east] * 2 + [north] * 4]
    assert steps[6][0].tolist() == pytest.approx([0.6, 0.8])
    assert [step[1:3] for step in steps] == [(0, False)] * 15 + [(1, True)]


@pytest.mark.parametrize(("chase", "pay"), [(1, 1), (-1, -1)])
def test_catch_pays_for_a_paddle_under_the_ball(chase, pay):
    env = gymnasium.make("rlrun/Catch-v0", cell=2)
    for seed in range(8):
        obs, _ = env.reset(seed=seed)
        for t in range(9):
            (row, ball), (_, paddle) = np.argwhere(obs[::2, ::2, 0])
            assert (row, obs.sum()) == (t, 8 * 255)
            obs, reward, terminated, _, _ = env.step(1 + (chase * np.sign(ball - paddle) or -(chase < 0)))
        assert (reward, terminated) == (pay, True)


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_goes_on_by_itself(clone):
    env = gymnasium.make("rlrun/CartPole-v1")
    env.reset(seed=0)
    env.step(0)
    twin = clone(env)
    ahead = [twin.step(1)[0] for _ in range(3)]
    np.testing.assert_array_equal([env.step(1)[0] for _ in range(3)], ahead)
    assert len(np.unique(ahead, axis=0)) == 3
