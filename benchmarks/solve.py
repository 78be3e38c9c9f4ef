"""The time from command to solved, beside Stable-Baselines3."""

import math
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.process import run
from benchmarks.workloads import SOLVING, SOLVING_EPISODES
from rlrun.runs.directory import read_manifest


def ours(folder: str, name: str, seed: int) -> float:
    work, output = SOLVING[name], tempfile.mkdtemp(dir=folder)
    judged = f"eval.every={work.every}", f"eval.periodic_episodes={SOLVING_EPISODES}", f"stop.score={work.score}"
    seconds, _ = run(
        folder, "train", f"algo={work.algo}", f"task={work.task}", f"seed={seed}", *judged, f"output={output}"
    )
    return seconds if read_manifest(Path(output))["best"]["score"] >= work.score else math.inf


def theirs(python: Path, name: str, seed: int) -> tuple[float, float]:
    """The whole time, and that without its evaluations."""
    began = time.perf_counter()
    evaluating = float(subprocess.check_output([python, "-m", "benchmarks.solve_peer", name, str(seed)]))
    seconds = time.perf_counter() - began
    return (math.inf, math.inf) if math.isnan(evaluating) else (seconds, seconds - evaluating)


def measure(python: Path, seeds: int) -> Iterator[tuple[str, ...]]:
    with tempfile.TemporaryDirectory() as folder:
        for name in SOLVING:
            ours(folder, name, 0)  # Fills the cache.
            times = [(ours(folder, name, seed), *theirs(python, name, seed)) for seed in range(seeds)]
            own, whole, training = map(statistics.median, zip(*times, strict=True))
            yield f"`{name}`", f"{own:.2f} s", f"{whole:.1f} s", f"{whole / own:.1f}×", f"{training / own:.1f}×"
