import gc
import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import rlrun
from rlrun.replay.ring import Ring
from rlrun.runs import checkpoints
from rlrun.training import plan
from tests.support import PROBES, QUICK, TABLES, assert_same_run, cli, manifest, python, spawn

COLUMNS = {
    "metrics": "step seconds updates lr epsilon loss",
    "episodes": "step env episode episode_seed episode_return episode_length terminated",
    "evals": "step final episode episode_seed episode_return episode_length",
    "trajectories": "step env episode t obs action reward terminated truncated final_obs",
}


def test_the_tables_read_whole_and_agree_with_each_other_and_the_manifest(monkeypatch):
    monkeypatch.setenv("A_SECRET", "hunter2")
    monkeypatch.setattr("rlrun.stages.trajectories.BUFFER_BYTES", 20_000)
    monkeypatch.setattr("rlrun.stages.episodes.BUFFER_ROWS", 3)
    run = rlrun.train(*QUICK, "steps=2501", "env.num_envs=4", "eval.every=1000", "eval.episodes=20")
    for name in TABLES:
        table = pd.read_parquet(run.path / name)
        assert set(COLUMNS[name].split()) < set(table) and set(table.run_id) == {run.manifest["run_id"]}
    assert run.manifest["steps"] == run.metrics.step.iloc[-1] == len(run.trajectories) == 2504
    totals = run.trajectories.groupby("episode").agg(episode_return=("reward", "sum"), step=("step", "max"))
    episodes = run.episodes.set_index("episode")
    pd.testing.assert_frame_equal(episodes[["episode_return", "step"]], totals.loc[episodes.index])
    assert (run.trajectories.final_obs.notna() == run.trajectories.terminated | run.trajectories.truncated).all()
    assert run.metrics.episodes.iloc[-1] == len(episodes)
    assert run.metrics.episode_return.iloc[4] == episodes.query("400 < step <= 500").episode_return.mean()

    final, periodic = run.evals.query("final"), run.evals.query("not final")
    assert final.episode.tolist() == list(range(20)) and final.episode_return.mean() == run.manifest["score"]
    assert periodic.groupby("step").size().to_dict() == {1000: 10, 2000: 10}
    assert not set(final.episode_seed) & {*periodic.episode_seed, *episodes.episode_seed}
    assert run.manifest["best"]["score"] == periodic.groupby("step").episode_return.mean().max()
    assert "hunter2" not in json.dumps(run.manifest)


def test_a_new_process_repeats_each_checkpoints_score_after_a_move(pool):
    settings = *QUICK, f"env={pool}", "normalize.obs=true", "steps=3000", "eval.every=500", "eval.episodes=10"
    run = rlrun.train(*settings)
    shutil.move(run.path, "moved")
    last = json.loads(cli("eval", "moved", "--json").stdout)
    assert (last["mean"], last["episodes"]) == (run.manifest["score"], 10)
    stopped_at_best = rlrun.train(*settings, f"steps={run.manifest['best']['step']}", "schedule_steps=3000")
    best = json.loads(cli("eval", "moved", "--checkpoint", "best", "--json").stdout)
    assert best["mean"] == stopped_at_best.manifest["score"]


def test_an_evaluation_takes_other_episodes_pools_and_parameters():
    run = rlrun.train("algo=random", "steps=1", "eval.episodes=200")
    returns = run.evaluate()
    assert run.evaluate(episodes=7).tolist() == returns[:7].tolist() != run.evaluate(episodes=7, seed=1).tolist()
    assert run.evaluate("env.params.length=5").mean() > 1.5 * returns.mean()
    assert set(run.evaluate("env=gym", "env.params.sutton_barto_reward=true", episodes=3)) == {-1}
    with pytest.raises(rlrun.BadInput, match=r"not algo\.lr"):
        run.evaluate("algo.lr=1")


def test_stop_score_ends_a_run_at_the_first_evaluation_that_reaches_it():
    run = rlrun.train("stop.score=150", "eval.every=500")
    means = run.evals.query("not final").groupby("step").episode_return.mean()
    assert run.manifest["steps"] == means.index[-1] == means[means >= 150].index[0] < run.config["steps"]


def test_auto_recording_keeps_evenly_spaced_whole_episodes(monkeypatch, caplog):
    monkeypatch.setattr(plan, "AUTO_TRAJECTORY_BYTES", 100_000)
    caplog.set_level("INFO")
    run = rlrun.train("algo=random", "steps=6000", "env.num_envs=3")
    assert run.manifest["trajectories"] == {"recorded": "some", "every": 4} and "one episode in 4" in caplog.text
    lengths, expected = run.trajectories.groupby("episode").size(), run.episodes.query("episode % 4 == 0")
    assert (lengths.index % 4 == 0).all() and lengths[expected.episode].tolist() == expected.episode_length.tolist()


def test_a_policy_acts_as_the_run_did_without_importing_the_task():
    Path("task.py").write_text(PROBES.read_text() + "\nmake = lambda: gymnasium.make('CartPole-v1')")
    frozen = "algo.lr=0", "algo.lr_end=0", "algo.epsilon=0", "algo.epsilon_end=0", "normalize.obs=false"
    rlrun.train(*QUICK, "env=gym", "task=task.py:make", "steps=700", *frozen, "output=run")
    Path("task.py").write_text("raise SystemExit")
    check = "t = r.trajectories; print((r.policy().act(t.obs) == t.action).all(), 'gymnasium' in sys.modules)"
    assert python(f"import rlrun, sys; r = rlrun.load('run'); {check}") == "True False"


def test_a_policy_checks_its_arguments_and_honours_a_mask():
    policy, obs = rlrun.train(*QUICK, "steps=10").policy("best"), np.zeros((2, 4))
    assert policy.act(obs, [[True, False], [False, True]]).tolist() == [0, 1] and policy.act(obs[:0]).shape == (0,)
    for bad in (obs[0], None), (obs[:, :3], None), (obs + np.nan, None), (obs, [[1, 1]]), (obs, [[1, 1], [0, 0]]):
        with pytest.raises(ValueError, match=r"obs|legal"):
            policy.act(*bad)


def test_eight_runs_started_together_get_eight_directories():
    rlrun.train("algo=random", "steps=100", "output=first")
    assert [process.wait() for process in [spawn("train", "algo=random", "steps=100") for _ in range(8)]] == [0] * 8
    assert [manifest(path)["status"] for path in Path("outputs").iterdir()] == ["finished"] * 8


def test_a_finished_run_frees_its_store_at_once():
    rlrun.train(*QUICK, "steps=200")  # A compilation leaves cycles of its own.
    gc.collect()
    gc.disable()
    try:
        before = sum(type(each) is Ring for each in gc.get_objects())
        rlrun.train(*QUICK, "steps=200")
        assert sum(type(each) is Ring for each in gc.get_objects()) == before
    finally:
        gc.enable()


def test_a_large_store_is_resumed_a_piece_at_a_time(monkeypatch):
    monkeypatch.setattr(checkpoints, "LARGE_BYTES", 1000)
    whole = rlrun.train(*QUICK, "steps=600", "eval.every=300")
    half = rlrun.train(*QUICK, "steps=300", "schedule_steps=600", "eval.every=300")
    assert isinstance(checkpoints.read(half.path, "last", "state", True)["learner.replay.ring.obs"], checkpoints.OnDisk)
    assert_same_run(whole.path, rlrun.resume(half.path, "steps=600").path)
