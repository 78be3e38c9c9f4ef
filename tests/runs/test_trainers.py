"""`trainer=async` and `trainer=threaded`. What they learn is checked with the other learners."""

import threading
from pathlib import Path

import numpy as np
import pytest

import rlrun
from rlrun.training import launch
from rlrun.training.assembly import Assembly
from tests.probes import Chain, Twin
from tests.support import QUICK, config_of, probe

SMALL = "tuned=none", "net.hidden=[16,16]", "eval.episodes=3"
ASYNC = *SMALL, "trainer=async", "trainer.workers=3", "env.num_envs=4", "algo.rollout=5"
THREADED = *QUICK, "trainer=threaded", "env.num_envs=4", "algo.train_every=8", "algo.updates=3"
MODES = {
    "a2c": ("algo=a2c", *ASYNC),
    "nstep_q": ("algo=nstep_q", *ASYNC),
    "dqn": (*THREADED, "replay=prioritized", "replay.capacity=50"),
    "sac": (*THREADED, "algo=sac", "task=Pendulum-v1", "env.max_steps=30"),
}


@pytest.mark.parametrize("mode", MODES)
def test_the_tables_are_whole_across_a_resume_and_the_manifest_says_that_it_is_not_exact(mode, pool):
    run = rlrun.resume(rlrun.train(*MODES[mode], f"env={pool}", "steps=2000").path, "steps=4000")
    steps, rows = run.manifest["steps"], run.trajectories
    assert 4000 <= steps < 4004 and rows.step.tolist() == list(range(1, steps + 1))
    assert set(rows.env) == {0, 1, 2, 3} and rows.t.equals(rows.groupby("episode").cumcount())
    assert rows.groupby("episode").env.nunique().max() == 1 and run.episodes.episode_seed.is_unique
    last = rows[rows.terminated | rows.truncated]
    assert last[["step", "env", "episode"]].to_numpy().tolist() == (
        run.episodes[["step", "env", "episode"]].to_numpy().tolist()
    )
    # The first observation is a position or a cosine, which moves little in a step.
    assert np.abs(np.stack(last.final_obs.tolist()) - np.stack(last.obs.tolist()))[:, 0].max() < 0.45
    assert not run.manifest["exact"] and "trainer=" in run.manifest["inexact_reason"]
    assert run.evaluate().mean() == run.manifest["score"]


def test_every_workers_rollouts_reach_the_one_optimiser(pool):
    run = rlrun.train(*MODES["a2c"], f"env={pool}", "steps=4000")
    rollouts = run.trajectories.env.value_counts() // 5
    assert run.metrics.updates.iloc[-1] == rollouts[0] + rollouts[1] + rollouts[2]  # 2 and 3 share a worker.


@pytest.mark.parametrize("cadence", [(), ("algo.train_every=1", "algo.learning_starts=0"), ("algo.train_every=300",)])
def test_threaded_keeps_the_ratio_of_updates_to_steps(pool, cadence):
    settings = *MODES["dqn"], f"env={pool}", "steps=3000", *cadence
    threaded, sync = rlrun.train(*settings).metrics, rlrun.train(*settings, "trainer=sync").metrics
    assert threaded.step.equals(sync.step) and threaded.updates.iloc[-1] == sync.updates.iloc[-1]
    assert (threaded.updates <= sync.updates).all() and (threaded.updates >= sync.updates.shift(4).fillna(0)).all()


def test_workers_that_outnumber_the_cores_take_equal_shares():
    run = rlrun.train(*MODES["a2c"], "env.num_envs=16", "trainer.workers=16", "steps=32000")
    assert run.trajectories.env.value_counts().between(1800, 2200).sum() == 16
    assert len(run.evaluate("env.num_envs=1")) == 3


def test_threaded_catches_up_when_it_is_stopped_early():
    settings = *MODES["dqn"], "steps=1e5", "stop.score=1", "eval.every=2000"
    assert rlrun.train(*settings).metrics.updates.iloc[-1] == (2000 // 8 - 100 // 8) * 3


def train_with(on_step, monkeypatch, *settings):
    """`on_step` is called inside each step of a training environment, with the run's parts."""
    made, step, build = [], Twin.step, Assembly.__init__
    monkeypatch.setattr(Assembly, "__init__", lambda self, plan: made.append(self) or build(self, plan))
    monkeypatch.setattr(Twin, "step", lambda self, action: on_step(made[0]) or step(self, action))
    monkeypatch.setattr("rlrun.envs.gym.pool.GymPool.repeats_itself", lambda _: True)
    monkeypatch.setattr("rlrun.envs.gym.finding._constructor", lambda *_: (lambda: Twin(Chain()), None, None))
    return launch.start(config_of(*settings, "env=gym", "eval.episodes=0", "steps=400"), [])


def test_async_workers_step_at_the_same_time(monkeypatch):
    meeting, threads = threading.Barrier(3, timeout=60), set()

    def meet(_):
        if threading.get_ident() not in threads and len(threads) < 3:
            threads.add(threading.get_ident())
            meeting.wait()

    monkeypatch.setattr("rlrun.trainers.loop.SLICE_SECONDS", 60)
    train_with(meet, monkeypatch, *MODES["a2c"])
    assert len(threads) == 3


def test_threaded_updates_while_the_pool_steps(monkeypatch):
    lagged, pause = [], threading.Event()

    def wait_for_updates(parts):
        learner = parts.lanes[0].learner
        lagged.append(learner.wants_update())
        for _ in range(60_000):
            if not learner.wants_update():
                break
            pause.wait(0.001)
        assert not learner.wants_update()

    monkeypatch.setattr("rlrun.trainers.loop.SLICE_SECONDS", 0.001)  # A step can outlast many slices.
    train_with(wait_for_updates, monkeypatch, *THREADED, "env.num_envs=20", "algo.train_every=200", "algo.updates=2e4")
    assert any(lagged)


@pytest.mark.parametrize("mode", ["a2c", "dqn"])
def test_a_failure_on_any_thread_fails_the_run_and_leaves_no_thread(mode):
    before = threading.active_count()
    with pytest.raises(rlrun.RunFailed, match="ZeroDivisionError"):
        rlrun.train(*MODES[mode], *probe("Fragile", "gym"), "env.params.fault=raise")
    with pytest.raises(rlrun.RunFailed, match=r"diverged|no longer finite"):
        rlrun.train(*MODES[mode], "algo.optimizer=sgd", "algo.max_grad_norm=null", "algo.lr=1e20")
    assert threading.active_count() == before and len(list(Path("outputs").iterdir())) == 2
