"""SARSA(λ) beside MushroomRL and a bare numba loop, and a sweep of 1,000 short runs: make bench ONLY=linear"""

import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import rlrun
from benchmarks import linear_bare
from benchmarks import linear_work as work
from benchmarks.process import run, spread_of

ROOT = Path(__file__).parents[1]
HEADINGS = "Linear methods", "Measured", "Target"
BASES = {
    "tiles": (f"basis.tilings={work.TILINGS}", f"basis.tiles={work.TILES}"),
    "fourier": (f"basis.order={work.ORDER}", "basis.damped=false"),
}


def ours(basis: str, steps: int) -> tuple[float, int]:
    """Steps a second, over the whole call with its tables and checkpoints, and the episodes that ended."""
    rule = f"algo.gamma={work.GAMMA}", f"algo.lam={work.LAM}", f"algo.epsilon={work.EPSILON}", f"algo.lr={work.LR}"
    with tempfile.TemporaryDirectory() as folder:
        began = time.perf_counter()
        done = rlrun.train(
            *("algo=sarsa", "task=MountainCar-v0", "tuned=none", "algo.trace=accumulating", *rule, f"basis={basis}"),
            *(*BASES[basis], f"steps={steps}", "eval.episodes=0", "record.trajectories=none", f"output={folder}"),
        )
        return steps / (time.perf_counter() - began), len(done.episodes)


def bare(basis: str, steps: int) -> tuple[float, int]:
    linear_bare.seed(0)
    began = time.perf_counter()
    episodes = getattr(linear_bare, basis)(steps)
    return steps / (time.perf_counter() - began), episodes


def peer(python: Path, basis: str) -> float:
    command = [python, "-m", "benchmarks.linear_peer", basis]
    return float(subprocess.check_output(command, cwd=ROOT, text=True).split()[-1])


def speeds(peers_python: Path, rounds: int) -> Iterator[tuple[str, str, str]]:
    """On one core. Ratios are taken within each round."""
    for basis in BASES:
        ours(basis, 1), bare(basis, 1)
        rates = []
        for _ in range(rounds):
            (rate, episodes), (bare_rate, bare_episodes) = (side(basis, work.COMPILED_STEPS) for side in (ours, bare))
            assert abs(episodes / bare_episodes - 1) < 0.05, "the two do not learn alike"
            rates.append((rate, bare_rate, peer(peers_python, basis)))
        rate, bare_rate, peer_rate = map(statistics.median, zip(*rates, strict=True))
        yield f"SARSA(λ), `basis={basis}`", f"{rate:,.0f} steps/s", ""
        yield f"Its speed over MushroomRL's {peer_rate:,.0f}", spread_of([a / c for a, _, c in rates], 0), "100×"
        yield f"Its time over a bare loop's, at {bare_rate:,.0f}", spread_of([b / a for a, b, _ in rates], 2), "2×"


def sweep() -> Iterator[tuple[str, str, str]]:
    with tempfile.TemporaryDirectory() as folder:
        training = run(folder, "train", "experiment=random_walk", "output=sweep")[0]
        report = run(folder, "report", "sweep", "--x", "algo.lr", "--figure", "walk.svg")[0]
    title = "`experiment=random_walk`, 1,000 runs from an empty cache, and its report"
    yield title, f"{training:.0f} s + {report:.1f} s", "120 s"


def measure(peers_python: Path, rounds: int) -> Iterator[tuple[str, str, str]]:
    cores = sorted(os.sched_getaffinity(0))
    os.sched_setaffinity(0, cores[-1:])
    try:
        yield from speeds(peers_python, rounds)
        os.sched_setaffinity(0, cores[-2:])
        yield from sweep()
    finally:
        os.sched_setaffinity(0, cores)
