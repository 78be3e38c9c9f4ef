"""Runs the experiments on demonstrations, signals and variation, and prints a table: python -m benchmarks.teaching"""

import contextlib
import subprocess
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import rlrun
from benchmarks.process import COMMAND
from benchmarks.speed import print_table
from rlrun.runs.directory import find_runs

UNSEEN_LENGTHS = 2.5, 3.5, 5.0


def row(*names: str, scores: list[float]) -> tuple[str, ...]:
    return *names, f"{np.mean(scores):.1f}", f"{min(scores):.1f}", f"{max(scores):.1f}"


def measure() -> Iterator[tuple[str, ...]]:
    for task in "CartPole-v1", "Acrobot-v1", "Pendulum-v1":
        expert = rlrun.train("algo=ppo", f"task={task}", "seed=100", f"output=experts/{task}")
        expert.play(episodes=20, record=f"shown/{task}")
        yield row("imitation", "expert", task, scores=[expert.manifest["score"]])
    for name in "imitation", "exploration", "curriculum", "pole_lengths":
        subprocess.run([COMMAND, "train", f"experiment={name}", f"output={name}"], check=True, capture_output=True)
        scores = defaultdict(list)
        for run in map(rlrun.load, find_runs(Path(name))):
            variant = run.config["variant"]
            if name != "pole_lengths":
                scores[variant, run.config["task"]].append(run.manifest["score"])
                continue
            for length in UNSEEN_LENGTHS:
                scores[variant, f"length {length}"].append(run.evaluate(f"env.params.length={length}").mean())
        yield from (row(name, *key, scores=each) for key, each in scores.items())


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        print_table(("Experiment", "Variant", "Scored on", "Mean", "Worst seed", "Best seed"), measure())
