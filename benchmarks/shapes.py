"""Training on shapes that nothing was tuned for, ranked by the distance from one core's limit.

python -m benchmarks.shapes [WORD...] times the cases whose names hold all of those words.
"""

import contextlib
import functools
import itertools
import math
import sys
import tempfile
import timeit
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

import rlrun
from benchmarks.process import print_table, use_cores
from rlrun.config.compose import compose_run
from rlrun.config.library import Library
from rlrun.config.overrides import parse
from rlrun.config.schema import settings_class
from rlrun.linear.names import ALGORITHMS as LINEAR
from rlrun.settings import fields_of
from rlrun.training.plan import Plan

BLANK = Path(__file__).with_name("blank.py")
DISCRETE, CONTINUOUS = f"task={BLANK}:Blank", f"task={BLANK}:Continuous"
SECONDS, LEAST_UPDATES = 0.15, 8
"""A case is as long as would take these seconds at the limit."""

PASSES = {"dqn": [5], "qrdqn": [5], "sac": [4, 6, 6], "td3": [2.5, 5, 4]}
"""Through each network for a row of an update, where a backward pass counts as two. The others make 3."""
LEARNERS = {
    **{algo: f"algo={algo} {DISCRETE}" for algo in ("dqn", "qrdqn", "nstep_q", "pqn", "ppo", "a2c", "sac", "bc")},
    **{f"{algo}, continuous": f"algo={algo} {CONTINUOUS}" for algo in ("ppo", "sac", "td3")},
}
SHAPES = {
    "width 37": "net.hidden=[37,37]",
    "400×300": "net.hidden=[400,300]",
    "batch 1": "algo.batch_size=1",
    "batch 4,096": "algo.batch_size=4096 env.num_envs=64",
    "400×300, batch 4,096": "net.hidden=[400,300] algo.batch_size=4096 env.num_envs=64",
    "1 environment": "env.num_envs=1",
    "16,384 environments": "env.num_envs=16384 algo.rollout=4 algo.train_every=256",
    "1,000 observations": "env.params.obs=1000",
    "1,000 actions": "env.params.actions=1000",
    "prioritized": "replay=prioritized",
    "dueling, 1,000 actions": "algo.dueling=true env.params.actions=1000",
    "gru 37": "net.memory=gru net.memory_size=37",
    "lstm 300": "net.memory=lstm net.memory_size=300",
    **{net: f"task=Catch env.params.rows=45 env.params.columns=37 net={net}" for net in ("simple", "nature_cnn")},
    **{net: f"task=Catch net={net}" for net in ("resnet", "board")},
    "gym": "env=gym task=Acrobot-v1 env.num_envs=37",
    "envpool": "env=envpool task=Acrobot-v1 env.num_envs=37",
    "self-play": "task=ConnectFour env.num_envs=37",
    "pettingzoo": "env=pettingzoo task=tictactoe_v3 env.num_envs=7",
    "weiss": "env=weiss task=weiss env.num_envs=37",
}
LINEAR_SHAPES = {
    **{basis: f"task=MountainCar-v0 basis={basis}" for basis in ("polynomial", "chebyshev", "rbf", "grid")},
    "tabular": "task=CliffWalking-v1",
    "37 tilings": "task=Acrobot-v1 basis=tiles basis.tilings=37",
    "fourier of 4,096 features": "task=Acrobot-v1 basis=fourier",
    "16,384 environments": "task=MountainCar-v0 basis=tiles env.num_envs=16384",
    "1,000 observations": f"{DISCRETE} basis=tiles env.params.obs=1000",
    "1,000 actions": f"{DISCRETE} basis=tiles basis.size=4096 env.params.actions=1000",
    "gym": "env=gym task=Acrobot-v1 basis=tiles env.num_envs=37",
    "envpool": "env=envpool task=Acrobot-v1 basis=tiles env.num_envs=37",
}
QUIET = "tuned=none", "eval.episodes=0", "record.trajectories=none", "threads=1"


def plan_of(*overrides: str) -> Plan:
    return Plan(compose_run(parse(overrides), library()), Path.cwd())


library = functools.cache(Library)


def cases() -> Iterator[tuple[str, list[str]]]:
    for (learner, own), (shape, overrides) in itertools.product(LEARNERS.items(), SHAPES.items()):
        given = dict(each.split("=", 1) for each in f"{own} {overrides}".split())
        if "continuous" in learner and "task=" in overrides:
            if "Acrobot" not in overrides:
                continue
            given["task"] = "Pendulum-v1"
        given |= {"algo.learning_starts": "0"}
        keys = {f"algo.{name}" for name in fields_of(settings_class("algo", given["algo"]))}
        optional = {"algo.learning_starts", "algo.rollout", "algo.train_every"} - keys
        yield f"{learner}: {shape}", [f"{key}={value}" for key, value in given.items() if key not in optional]


def linear_cases() -> Iterator[tuple[str, list[str]]]:
    for algo in LINEAR:
        task = "task=Pendulum-v1" if algo == "cacla" else "task=MountainCar-v0"
        yield from ((f"{algo}: {basis}", [f"algo={algo}", task, f"basis={basis}"]) for basis in ("tiles", "fourier"))
    yield from ((f"sarsa: {shape}", ["algo=sarsa", *overrides.split()]) for shape, overrides in LINEAR_SHAPES.items())


@functools.cache
def peak_rate() -> float:
    """Multiply-adds a second in NumPy's matrix product, at a size that suits it."""
    square = np.ones((768, 768), np.float32)
    return len(square) ** 3 / min(timeit.repeat(lambda: square @ square, number=1, repeat=30))


def streaming_seconds(floats: int) -> float:
    source, target = np.ones((2, floats), np.float32)
    return min(timeit.repeat(lambda: np.copyto(target, source), number=10, repeat=10)) / 10


def seconds_of(*overrides: str) -> tuple[float, int, int]:
    """With the steps and the updates. The run's own clock leaves out compilation."""
    with tempfile.TemporaryDirectory() as folder:
        run = rlrun.train(*QUIET, *overrides, f"output={folder}")
        return run.manifest["seconds"], run.manifest["steps"], int(run.metrics.updates.iloc[-1])


@functools.cache
def stepping_seconds(*overrides: str) -> float:
    """Of a step under random actions."""
    in_python = any(each.startswith("env=") for each in overrides)
    seconds, steps, _ = seconds_of("algo=random", "steps=5000" if in_python else "steps=5e5", *overrides)
    return seconds / steps


def limits(plan: Plan, overrides: list[str]) -> tuple[float, float]:
    """The seconds of a step and of an update: products at the peak rate, and a copy of the optimiser's four vectors."""
    algo, shapes = plan.config.algo, plan.config.algo.shapes(plan.supplies)
    passes = PASSES.get(plan.config.names["algo"], [3] * len(shapes))
    works = [shape.sight.work + sum(block.rows * block.columns for block in shape.blocks.values()) for shape in shapes]
    update = algo.rows(plan.supplies) * np.dot(passes, works) / peak_rate()
    update += streaming_seconds(sum(shape.parameter_bytes for shape in shapes))
    step = (works[0] + works[-1] * hasattr(algo, "rollout")) / peak_rate()
    if plan.config.names["env"] != "batched":
        step += stepping_seconds(*about_the_task(overrides))
    return step, update


def about_the_task(overrides: list[str]) -> list[str]:
    return [each for each in overrides if each.startswith(("env", "task"))]


def measure(overrides: list[str]) -> tuple[float, float]:
    """The time over the limit, and steps a second."""
    with tempfile.TemporaryDirectory() as demos:
        if "algo=bc" in overrides:
            rlrun.train("algo=random", "steps=5000", "eval.episodes=0", *about_the_task(overrides), f"output={demos}")
            overrides = [*overrides, f"demos={demos}"]
        plan = plan_of(*QUIET, *overrides)
        algo, (step, update), width = plan.config.algo, limits(plan, overrides), plan.config.env.num_envs
        if hasattr(algo, "rollout"):
            updates_a_step = algo.plan(width).epochs / algo.plan(width).batch_size
        else:
            updates_a_step = algo.updates / getattr(algo, "train_every", 1)
        steps = max(SECONDS / (step + updates_a_step * update), LEAST_UPDATES / updates_a_step)
        steps = max(steps, 3 * algo.period(width) * (plan.company is not None))
        seconds, steps, updates = seconds_of(*overrides, f"steps={math.ceil(steps)}")
    return seconds / (steps * step + updates * update), steps / seconds


def measure_linear(overrides: list[str]) -> tuple[float, float]:
    """These have no products to speak of, so their limit is the pool under random actions."""
    seconds, steps = 0.0, 500
    while seconds < 4 * SECONDS:  # Until the rows of metrics and the first touch of the weights are a small part.
        seconds, steps, _ = seconds_of(*overrides, f"steps={4 * steps}")
    return seconds / steps / stepping_seconds(*about_the_task(overrides)), steps / seconds


def ranked(cases: Iterator[tuple[str, list[str]]], measure: Callable) -> Iterator[tuple[str, ...]]:
    rows = []
    for name, overrides in cases:
        if all(word in name for word in sys.argv[1:]):
            with contextlib.suppress(rlrun.BadInput):  # Not every learner takes every shape.
                rows.append((*measure(overrides), name))
    return ((name, f"{gap:.1f}×", f"{rate:,.0f}") for gap, rate, name in sorted(rows, reverse=True))


if __name__ == "__main__":
    use_cores(1)
    print_table(("Case", "Time over the limit", "Steps/s"), ranked(cases(), measure))
    print_table(("Case", "Time over random actions", "Steps/s"), ranked(linear_cases(), measure_linear))
