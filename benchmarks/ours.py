"""Prints rlrun's rate on one workload: python -m benchmarks.ours NAME PRECISION [OVERRIDE...]"""

import math
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import rlrun
from benchmarks import workloads
from rlrun.contract import Batch
from rlrun.envs import batched, pipeline
from rlrun.jit import Array, Random, kernel
from rlrun.replay import prioritized
from rlrun.replay.ring import Ring
from rlrun.replay.store import Replay
from rlrun.stages.encoders import Plain


def training(work: workloads.Replaying | workloads.PPO, *overrides: str) -> float:
    """Through the Python interface, with metrics, episodes and checkpoints written as in any run."""
    if isinstance(work, workloads.PPO):
        names, steps = ("rollout", "epochs", "batch_size"), work.steps
        own = ["algo=ppo", f"env.num_envs={work.num_envs}", f"net.activation={work.activation}"]
        updates = steps * work.epochs // work.batch_size
    else:
        names = "batch_size", "train_every", "updates", "learning_starts", "target_every"
        own = [f"algo={work.algo}", f"net.hidden=[{work.width},{work.width}]", f"replay.capacity={work.capacity}"]
        own += ["algo.double=false", "algo.n_step=1"] if work.algo == "dqn" else []
        steps = work.steps - work.learning_starts
        updates = steps // work.train_every * work.updates
    with tempfile.TemporaryDirectory() as folder:
        run = rlrun.train(
            *(
                "tuned=none",
                "eval.episodes=0",
                "record.trajectories=none",
                f"output={folder}",
            ),
            *("normalize.obs=false", "normalize.reward=false", f"task={work.task}", f"steps={work.steps}", *own),
            *(f"algo.{name}={getattr(work, name)}" for name in names),
            *overrides,
        )
        assert run.metrics.updates.iloc[-1] == updates
    return steps / run.manifest["seconds"]


def pooled_training(pooled: workloads.Pooled, precision: str) -> float:
    overrides = [f"env={pooled.pool}", f"net.precision={precision}"]
    if pooled.is_atari:
        on_policy = isinstance(pooled.work, workloads.PPO)
        overrides += ["net.hidden=[512]", *(["algo.shared=true", "env.workers=2"] if on_policy else [])]
    return training(pooled.work, *overrides)


@kernel
def step_at_random(pool: batched.BatchedPool, random: Random, low: float, span: float, steps: int) -> None:
    for _ in range(steps):
        for env in range(pool.batch.size):
            pool.batch.action[env, 0] = low + span * random.random()
        pool.step()


def started_pool(task: str, size: int):
    opened = batched.Settings().open(task, Path(), pipeline.Settings())
    pool = opened.make_pool(Batch(opened.spaces, size, max_steps=opened.max_steps))
    pool.start()
    return pool


def seconds_for(call, count: int) -> float:
    call(1)
    began = time.perf_counter()
    call(count)
    return time.perf_counter() - began


def stepping(task: str) -> float:
    pool, random = started_pool(task, workloads.ENVS), Random(0)
    space = pool.batch.spaces.action
    low, span = float(space.low.item()), float((space.high - space.low).item() + (space.kind == "discrete"))
    seconds = seconds_for(lambda steps: step_at_random(pool, random, low, span, steps), workloads.STEPS_EACH)
    return workloads.ENVS * workloads.STEPS_EACH / seconds


@kernel
def draw_and_update(replay: Replay, errors: Array, calls: int) -> None:
    for call in range(calls):
        replay.draw()
        for row in range(errors.shape[1]):
            replay.drawn.error[row] = errors[call, row]
        replay.reprioritize()


def prioritized_replay() -> float:
    """Unlike the peer, it also gathers the transitions and works out their weights and priorities."""
    pool, settings = started_pool("CartPole-v1", 1024), prioritized.Settings(capacity=workloads.TREE_LEAVES)
    sampler = settings.sampler(workloads.TREE_DRAWS, 0, 1)
    replay = Replay(Ring(pool.batch, settings.capacity), sampler, Plain(4), workloads.TREE_DRAWS, 0.99, 1)
    random = np.random.default_rng(0)
    for _ in range(math.ceil(settings.capacity / pool.batch.size)):
        pool.batch.action[:, 0] = random.integers(2, size=pool.batch.size)
        replay.ring.note_actions()
        pool.step()
        replay.note_outcomes()
    sampler.tree[np.arange(settings.capacity)] = random.random(settings.capacity) + 1e-3
    errors = random.random((workloads.TREE_CALLS, workloads.TREE_DRAWS), np.float32)
    return workloads.TREE_CALLS / seconds_for(lambda calls: draw_and_update(replay, errors, calls), len(errors))


if __name__ == "__main__":
    name = sys.argv[1]
    if name in workloads.TRAINING:
        print(training(workloads.TRAINING[name], f"net.precision={sys.argv[2]}", *sys.argv[3:]))
    elif name in workloads.POOLED:
        print(pooled_training(workloads.POOLED[name], sys.argv[2]))
    else:
        print(stepping(workloads.STEPPING[name]) if name in workloads.STEPPING else prioritized_replay())
