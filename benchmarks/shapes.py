"""Training on shapes that nothing was tuned for, ranked by the distance from one core's limit.

python -m benchmarks.shapes [WORD...] times the cases whose names hold all of those words.
"""

import functools
import math
import sys
import tempfile
import timeit
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import rlrun
from benchmarks.process import print_table, use_cores
from rlrun.config.compose import compose_run
from rlrun.config.library import Library
from rlrun.config.overrides import parse
from rlrun.training.assembly import Plan

BLANK = Path(__file__).with_name("blank.py")
DISCRETE, CONTINUOUS = f"task={BLANK}:Blank", f"task={BLANK}:Continuous"
SECONDS = 0.2
"""A case is as long as would take this at the limit."""

PASSES = {"dqn": [5], "qrdqn": [5], "sac": [4, 6, 6], "td3": [2.5, 5, 4]}
"""Through each network for a row of an update, where a backward pass counts as two. The others make 3."""
LEARNERS = {
    **{algo: f"algo={algo} {DISCRETE}" for algo in ("dqn", "qrdqn", "nstep_q", "pqn", "ppo", "a2c", "sac")},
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
QUIET = "tuned=none", "eval.episodes=0", "record.trajectories=none", "threads=1"


def plan_of(*overrides: str) -> Plan:
    return Plan(compose_run(parse(overrides), library()), Path.cwd())


library = functools.cache(Library)


def cases() -> Iterator[tuple[str, list[str]]]:
    for learner, own in LEARNERS.items():
        replays = own.split()[0].removeprefix("algo=") in PASSES
        unused = "algo.rollout" if replays else "algo.train_every"
        for shape, overrides in SHAPES.items():
            if "continuous" in learner:
                overrides = overrides.replace("Acrobot", "Pendulum")
            elif learner == "sac" and "task=" in overrides and "Acrobot" not in overrides:
                overrides += " algo.batch_size=32"
            given = dict(each.split("=", 1) for each in f"{own} {overrides}".split() if unused not in each)
            if "continuous" not in learner or "Pendulum" in given["task"] or "Continuous" in given["task"]:
                yield f"{learner}: {shape}", [*map("=".join, given.items()), *["algo.learning_starts=0"] * replays]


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
    """Of a step under random actions, where the pool is in Python."""
    seconds, steps, _ = seconds_of("algo=random", "steps=5000", *overrides)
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
        step += stepping_seconds(*(each for each in overrides if each.startswith(("env", "task"))))
    return step, update


def measure(name: str, overrides: list[str]) -> tuple[float, ...]:
    plan = plan_of(*QUIET, *overrides)
    algo, (step, update) = plan.config.algo, limits(plan, overrides)
    if hasattr(algo, "rollout"):
        rollout = algo.plan(plan.config.env.num_envs)
        updates_a_step = rollout.epochs / rollout.batch_size
    else:
        updates_a_step = algo.updates / algo.train_every
    seconds, steps, updates = seconds_of(*overrides, f"steps={math.ceil(SECONDS / (step + updates_a_step * update))}")
    return seconds / (steps * step + updates * update), steps / seconds, updates / seconds


def main() -> None:
    use_cores(1)
    rows = []
    for name, overrides in cases():
        if all(word in name for word in sys.argv[1:]):
            try:
                rows.append((*measure(name, overrides), name))
            except rlrun.BadInput:  # Not every learner takes every shape.
                continue
            print(f"{name}: {rows[-1][0]:.1f}×", file=sys.stderr, flush=True)
    cells = [(name, f"{gap:.1f}×", f"{steps:,.0f}", f"{updates:,.0f}") for gap, steps, updates, name in sorted(rows)]
    print_table(("Case", "Time over the limit", "Steps/s", "Updates/s"), reversed(cells))


if __name__ == "__main__":
    main()
