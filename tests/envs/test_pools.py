from pathlib import Path

import gymnasium
import numpy as np
import pytest

import rlrun
from tests.support import PROBES, QUICK, manifest, probe


@pytest.mark.parametrize("width", [1, 4])
def test_a_reset_is_never_a_transition(pool, width):
    run = rlrun.train(*probe("Counter", pool), "algo=random", "env.max_steps=3", f"env.num_envs={width}", "steps=24")
    assert run.trajectories.step.tolist() == list(range(1, 25))
    assert run.episodes.episode_length.tolist() == [3] * 8 and not run.episodes.terminated.any()
    for _, rows in run.trajectories.groupby("episode"):
        assert np.concatenate(rows.obs.tolist()).tolist() == rows.t.tolist() == [0, 1, 2]
        assert [None if obs is None else list(obs) for obs in rows.final_obs] == [None, None, [3]]
        assert rows.truncated.tolist() == [False, False, True] and rows.reward.tolist() == [0.1] * 3


def test_the_time_limit_can_be_raised_or_removed_but_an_evaluation_keeps_a_cap(pool):
    common = f"env={pool}", "task=Pendulum-v1", "algo=random", "steps=600", "eval.episodes=1"
    assert rlrun.train(*common, "env.max_steps=300").episodes.episode_length.tolist() == [300, 300]
    run = rlrun.train(*common, "env.max_steps=0")
    assert run.episodes.empty and run.evals.episode_length.tolist() == [10_000]


@pytest.mark.parametrize(("fault", "words"), [("bad_obs_at", "observation"), ("bad_reward_at", "reward")])
def test_nan_from_the_task_fails_the_run_and_keeps_the_last_good_checkpoint(pool, fault, words):
    overrides = *QUICK, "algo.learning_starts=10", "checkpoint.seconds=0", f"env.params.{fault}=100", "output=run"
    with pytest.raises(rlrun.RunFailed, match=f"environment 0 gave an? {words} that is NaN or infinite, at step 100"):
        rlrun.train(*probe("Counter", pool), *overrides)
    run = rlrun.load("run")
    assert (run.manifest["status"], run.manifest["score"], len(run.trajectories)) == ("failed", None, 99)
    assert np.isfinite(run.policy().value([[1.0]])).all()


@pytest.mark.parametrize(("empty_at", "step"), [(0, 0), (1, 1)])
def test_an_empty_mask_in_a_live_state_names_the_environment_and_step(pool, empty_at, step):
    with pytest.raises(rlrun.RunFailed, match=f"environment 0 has no legal action.*step {step}"):
        rlrun.train(*probe("Forced", pool), *QUICK, f"env.params.empty_at={empty_at}")


def test_an_empty_mask_at_a_time_limit_is_accepted(pool):
    run = rlrun.train(*probe("Forced", pool), *QUICK, "env.params.empty_at=1", "env.max_steps=1", "steps=300")
    assert run.manifest["status"] == "finished"


def test_a_recorded_gym_episode_replays_in_gymnasium_from_its_seed():
    run = rlrun.train("env=gym", "task=Taxi-v4", *QUICK, "steps=900", "env.num_envs=2", "env.max_steps=40")
    assert run.manifest["exact"] and run.manifest["features"]["masks"]
    for episode in run.episodes.itertuples():
        env, rows = gymnasium.make("Taxi-v4"), run.trajectories.query(f"episode == {episode.episode}")
        obs, info = env.reset(seed=episode.episode_seed)
        for row in rows.itertuples():
            assert (row.obs, list(row.legal), row.legal[row.action]) == (obs, list(info["action_mask"]), True)
            obs, reward, _, _, info = env.step(row.action)
            assert row.reward == reward
        assert (row.final_obs, rows.reward.sum(), row.step) == (obs, episode.episode_return, episode.step)


@pytest.mark.parametrize("obs", ["box", "grid", "shifted", "branches", "bits"])
def test_every_flat_observation_is_learned_from_and_kept_in_its_own_type(obs):
    run = rlrun.train(*probe("Spaces", "gym"), *QUICK, f"env.params.obs={obs}", "steps=200")
    kept = np.stack(run.trajectories.obs.tolist())
    assert kept.dtype == {"box": np.float64, "grid": np.uint8, "bits": np.int8}.get(obs, np.int64)
    assert run.policy().act(run.trajectories.obs).shape == (200,)


@pytest.mark.parametrize(
    ("action", "masked", "distinct"),
    [
        ("box", False, 200),
        ("open", False, 200),
        ("shifted", False, 3),
        ("branches", False, 6),
        ("branches", True, 2),
        ("bits", False, 4),
    ],
)
def test_random_actions_cover_the_space_and_stay_inside_it(action, masked, distinct):
    params = f"env.params.action={action}", f"env.params.masked={masked}"
    run = rlrun.train(*probe("Spaces", "gym"), "algo=random", *params, "steps=200")
    assert len(np.unique(np.stack(run.trajectories.action.tolist()), axis=0)) == distinct


def test_a_task_that_ignores_its_seed_is_not_exact():
    run = rlrun.train(*probe("Unseeded", "gym"), "algo=random", "steps=50", "eval.episodes=0")
    assert not run.manifest["exact"] and "does not repeat" in run.manifest["inexact_reason"]


@pytest.mark.parametrize(("fault", "error"), [("raise", "ZeroDivisionError"), ("exit", "SystemExit")])
def test_an_environment_that_raises_or_exits_fails_the_run(fault, error):
    with pytest.raises(rlrun.RunFailed, match=f"{error}.*after step 49"):
        rlrun.train(*probe("Fragile", "gym"), "algo=random", f"env.params.fault={fault}", "output=run")
    assert manifest("run")["status"] == "failed"


def test_a_module_can_register_an_id_and_an_edit_takes_effect_in_the_same_process():
    Path("my_pay.py").write_text("PAY = 1")
    Path("my_suite.py").write_text(
        PROBES.read_text() + "\nfrom my_pay import PAY\n"
        "make = lambda: gymnasium.wrappers.TransformReward(Twin(Chain()), lambda _: PAY)\n"
        "gymnasium.registry['Mine-v0'] = gymnasium.envs.registration.EnvSpec('Mine-v0', make, max_episode_steps=2)"
    )
    first = rlrun.train("env=gym", "task=my_suite:Mine-v0", "algo=random", "steps=5").manifest
    Path("my_pay.py").write_text("PAY = 2")
    second = rlrun.train("env=gym", "task=my_suite:Mine-v0", "algo=random", "steps=5").manifest
    assert (first["score"], second["score"]) == (2, 4) and first["task_source_hash"] != second["task_source_hash"]
