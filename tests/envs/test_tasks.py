from pathlib import Path

import gymnasium
import numpy as np
import pytest

from rlrun.contract import Batch
from rlrun.envs import batched, gym, pipeline

CHANGED = {
    "CartPole-v1": {
        "gravity": 5,
        "masscart": 2,
        "masspole": 0.3,
        "length": 1,
        "force_mag": 7,
        "tau": 0.03,
        "x_threshold": 1,
    },
    "Acrobot-v1": {
        "link_length_1": 1.3,
        "link_mass_1": 0.6,
        "link_mass_2": 0.7,
        "link_com_pos_1": 0.4,
        "link_com_pos_2": 0.3,
        "link_moi": 0.5,
        "max_vel_1": 4,
        "dt": 0.25,
    },
    "MountainCar-v0": {
        "force": 0.002,
        "gravity": 0.002,
        "goal_position": 0.3,
        "goal_velocity": 0.01,
        "max_speed": 0.05,
    },
    "MountainCarContinuous-v0": {"power": 0.003, "min_position": -1, "goal_velocity": 0.01},
    "Pendulum-v1": {"g": 4, "m": 2, "l": 0.5, "dt": 0.02, "max_speed": 3, "max_torque": 1},
}


def started(task, size, params):
    opened = batched.Settings(params=params).open(task, Path(), pipeline.Settings())
    pool = opened.make_pool(Batch(opened.spaces, size, max_steps=opened.max_steps))
    pool.start()
    return pool


def theirs_with(task, params):
    env = gymnasium.make(task, disable_env_checker=True)
    inner = env.unwrapped
    for name, value in params.items():
        name = name if hasattr(inner, name) else name.upper()
        assert hasattr(inner, name)
        setattr(inner, name, value)
    if task == "CartPole-v1":
        inner.total_mass, inner.polemass_length = inner.masspole + inner.masscart, inner.masspole * inner.length
    return env


@pytest.mark.parametrize("changed", [False, True])
@pytest.mark.parametrize("task", CHANGED)
def test_each_step_matches_gymnasium(task, changed):
    params = CHANGED[task] if changed else {}
    pool, env, random = started(task, 1, params), theirs_with(task, params), np.random.default_rng(0)
    batch, endings = pool.batch, set()
    for _ in range(4000):
        if batch.t[0] == 0:
            env.reset()
        env.unwrapped.state = pool.states[0].copy()  # Chaos would amplify rounding from one step to the next.
        # Even episodes push along the motion, which reaches goals, walls and speed limits.
        push = np.sign(batch.obs[0, -1]) if batch.episode[0] % 2 == 0 else random.uniform(-1, 1)
        if isinstance(env.action_space, gymnasium.spaces.Discrete):
            batch.action[0] = action = min(int((push + 1) / 2 * env.action_space.n), env.action_space.n - 1)
        else:
            batch.action[0] = action = np.float32([1.2 * push * env.action_space.high[0]])
        obs, reward, terminated, truncated, _ = env.step(action)
        pool.step()
        assert (batch.terminated[0], batch.truncated[0]) == (terminated, truncated)
        assert batch.reward[0] == pytest.approx(reward, rel=1e-6)
        np.testing.assert_allclose(batch.final_obs[0] if batch.ends(0) else batch.obs[0], obs, rtol=1e-6, atol=1e-6)
        endings |= {terminated} if batch.ends(0) else set()
    assert (task != "Pendulum-v1") in endings


@pytest.mark.parametrize("task", CHANGED)
def test_spaces_limits_and_first_states_match_gymnasium(task):
    ours, theirs = (
        batched.Settings().open(task, Path(), pipeline.Settings()),
        gym.Settings().open(task, Path(), pipeline.Settings()),
    )
    assert (ours.spaces.to_json(), ours.max_steps) == (theirs.spaces.to_json(), theirs.max_steps)
    env, levels = gymnasium.make(task), [0.001, 0.25, 0.5, 0.75, 0.999]
    expected = np.quantile([env.reset(seed=seed)[0] for seed in range(4000)], levels, axis=0)
    found = np.quantile(started(task, 4000, {}).batch.obs, levels, axis=0)
    assert (abs(found - expected) <= 0.05 * np.ptp(expected, axis=0)).all()


@pytest.mark.parametrize(
    ("task", "params"),
    [
        ("CliffWalking-v1", {}),
        ("CliffWalking-v1", {"is_slippery": True}),
        ("FrozenLake-v1", {}),
        ("FrozenLake-v1", {"map_name": "8x8", "success_rate": 0.6, "reward_schedule": [5, -2, -1]}),
        ("FrozenLake-v1", {"desc": ["SFH", "SFG"], "is_slippery": False}),
    ],
)
def test_tables_of_outcomes_match_gymnasium(task, params):
    ours, theirs = (pool.Settings(params=params).open(task, Path(), pipeline.Settings()) for pool in (batched, gym))
    assert (ours.spaces.to_json(), ours.max_steps) == (theirs.spaces.to_json(), theirs.max_steps)
    model, env = ours.knowledge.model, gymnasium.make(task, **params).unwrapped
    np.testing.assert_array_equal(model.starts, env.initial_state_distrib)
    table = np.stack([model.chances, model.next_states, model.rewards, model.terminates], axis=-1)
    for state, action in np.ndindex(model.chances.shape[:2]):
        np.testing.assert_allclose(table[state, action, : len(env.P[state][action])], env.P[state][action])


def test_a_table_is_played_by_its_chances():
    pool = started("FrozenLake-v1", 20_000, {"success_rate": 0.6})
    pool.batch.action[:] = 1  # Down, or by a slip into the wall or to the right.
    pool.step()
    np.testing.assert_allclose(np.bincount(pool.batch.obs[:, 0]) / 20_000, [0.2, 0.2, 0, 0, 0.6], atol=0.015)


def test_at_roulette_every_bet_loses_a_37th_and_leaving_ends_it():
    model = batched.Settings().open("Roulette", Path(), pipeline.Settings()).knowledge.model
    np.testing.assert_allclose((model.chances * model.rewards).sum(axis=-1)[0], [-1 / 37] * 37 + [0])
    assert model.terminates[0, :, 0].tolist() == [False] * 37 + [True]


def test_hiv_rests_at_the_published_equilibria_and_its_drugs_cut_the_virus():
    healthy, unhealthy = [967839, 76, 621, 6, 415, 353108], [163573, 11945, 5, 46, 63919, 24]
    pool = started("HIVTreatment", 5, {})
    batch = pool.batch
    np.testing.assert_allclose(10**batch.obs, [unhealthy] * 5, rtol=1e-5)
    pool.states[4, :6], batch.action[:, 0] = healthy, [0, 1, 2, 3, 0]
    pool.step()
    counts = pool.states[:, :6].copy()
    costs = np.array([0, 20000 * 0.49, 2000 * 0.09, 20000 * 0.49 + 2000 * 0.09, 0])
    np.testing.assert_allclose(batch.reward, 1000 * counts[:, 5] - 0.1 * counts[:, 4] - costs)
    assert counts[3, 4] < counts[1, 4] < counts[2, 4] < counts[0, 4] / 2
    for _ in range(198):
        pool.step()
    np.testing.assert_allclose(pool.states[[0, 4], :6], [unhealthy, healthy], rtol=0.002, atol=0.5)
