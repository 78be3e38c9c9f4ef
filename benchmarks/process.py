"""Start-up time and memory of the `rlrun` command."""

import itertools
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

COMMAND = Path(sys.executable).with_name("rlrun")
CORES = sorted(os.sched_getaffinity(0))


def run(folder: str, *arguments: str, cache: str | None = None) -> tuple[float, float]:
    """Seconds from start to exit, and peak memory in MB."""
    environment = os.environ | {"RLRUN_CACHE_DIR": cache or f"{folder}/cache", "XDG_STATE_HOME": folder}
    began = time.perf_counter()
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    child = subprocess.Popen([COMMAND, *arguments], cwd=folder, env=environment, **quiet)
    _, status, usage = os.wait4(child.pid, 0)
    assert status == 0, arguments
    return time.perf_counter() - began, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6


def spread_of(ratios: list[float], digits: int = 2) -> str:
    return f"{statistics.median(ratios):.{digits}f}× ({min(ratios):.{digits}f} to {max(ratios):.{digits}f})"


def use_cores(count: int) -> None:
    os.sched_setaffinity(0, CORES[-count:])


def print_table(headings: tuple[str, ...], rows: Iterable[tuple[str, ...]]) -> None:
    for row in itertools.chain([headings, ("---",) * len(headings)], rows):
        print(f"| {' | '.join(row)} |", flush=True)
    print()


def measure(rounds: int) -> Iterator[tuple[str, str, str]]:
    with tempfile.TemporaryDirectory() as folder:

        def median_time(*arguments: str) -> str:
            return f"{statistics.median(run(folder, *arguments)[0] for _ in range(rounds)):.2f} s"

        seconds, memory = run(folder, "train")
        yield "`rlrun train`, with an empty cache", f"{seconds:.1f} s, {memory:.0f} MB", "25 s, 300 MB"
        yield "`rlrun --help`", median_time("--help"), "0.3 s"
        yield "A run of one step, with its checkpoints", median_time("train", "steps=1", "eval.episodes=0"), "1 s"
        yield "`rlrun train algo=dqn env=batched`", median_time("train", "algo=dqn", "env=batched"), "3 s"
        for steps in "5e4", "5e5", "5e6":
            memory = run(folder, "train", f"steps={steps}", "algo.train_every=32")[1]
            yield f"Peak memory over {steps} steps, all recorded", f"{memory:.0f} MB", "300 MB, and flat"
