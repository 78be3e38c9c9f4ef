"""Times rlrun and the fastest peer in turn, and prints Markdown tables: make bench

Name workloads to run only those: make bench ONLY="dqn-small process"
"""

import argparse
import math
import os
import statistics
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks import linear, process, solve, sweeps, threads
from benchmarks.process import print_table, spread_of, use_cores
from benchmarks.workloads import POOLED, TRAINING
from rlrun.jit import host

ROOT = Path(__file__).parents[1]
PEERS_AND_TARGETS = {
    "dqn-small": ("rejax", 2.0),
    "dqn-wide": ("rejax", 1.3),
    "ppo-cartpole": ("rejax", 2.3),
    "ppo-pendulum": ("RLtools", 1.3),
    "sac-small": ("RLtools", 1.3),
    "td3-small": ("RLtools", 1.3),
    "sac-wide": ("RLtools", 1.15),
    "step-cartpole": ("gymnax", 2.0),
    "step-acrobot": ("gymnax", 2.0),
    "step-pendulum": ("gymnax", 2.0),
    "step-mountaincar": ("gymnax", 2.0),
    "prioritized": ("Tianshou", 2.0),
}


def rate(python: Path | str, module: str, *arguments: str) -> float:
    environment = os.environ
    if "peer" in module:
        # RLtools is many times slower without a current OpenBLAS, which OPENBLAS_CORETYPE would hold back.
        blas = str(Path(python).parents[1] / "blas/lib")
        environment = {key: value for key, value in os.environ.items() if not key.startswith("OPENBLAS_")}
        environment |= {
            "LIBRARY_PATH": blas,
            "LD_LIBRARY_PATH": blas,
            "JAX_PLATFORMS": "cpu",
            "PYTHONWARNINGS": "ignore",
        }
    command = [python, "-m", f"benchmarks.{module}", *arguments]
    return float(subprocess.check_output(command, cwd=ROOT, env=environment, text=True).split()[-1])


def compare(name: str, peers_python: Path, rounds: int) -> Iterator[tuple[str, ...]]:
    """Ratios are taken within each round, since a shared machine's speed drifts."""
    peer, target = PEERS_AND_TARGETS[name]
    runs = [(1, "float32")] + [(2, "float32")] * (name in TRAINING)
    runs += [(2, "bfloat16")] * (name.endswith("wide") and host.HAS_BFLOAT16)
    pairs: dict[tuple[int, str], list[tuple[float, float]]] = {run: [] for run in runs}
    for _ in range(rounds):
        theirs: dict[int, float] = {}
        for cores, precision in runs:
            use_cores(cores)
            ours = rate(sys.executable, "ours", name, precision)
            theirs[cores] = theirs.get(cores) or rate(peers_python, "peers", name)
            pairs[cores, precision].append((ours, max(theirs.values())))  # Most peers are no faster on two cores.
    for (cores, precision), measured in pairs.items():
        ours, best = map(statistics.median, zip(*measured, strict=True))
        label, ratio = label_of(name, precision), spread_of([a / b for a, b in measured])
        yield label, str(cores), f"{ours:,.0f}", f"{peer} {best:,.0f}", ratio, f"{target if cores == 1 else 2.0}×"


def compare_pooled(name: str, peers_python: Path, rounds: int) -> Iterator[tuple[str, ...]]:
    """Both sides have two cores. For Atari in Gymnasium, SB3 has the better of one process and one for each game."""
    atari, ways = POOLED[name].is_atari, ["plain"] + ["processes"] * (name == "atari-ppo")
    precisions = ["float32"] + ["bfloat16"] * (atari and host.HAS_BFLOAT16)
    measured: dict[str, list[tuple[float, ...]]] = {precision: [] for precision in precisions}
    for _ in range(rounds):
        theirs = max(rate(peers_python, "pools_peer", name, way) for way in ways)
        bare = math.nan if atari else rate(peers_python, "pools_peer", name, "bare")
        for precision, rates in measured.items():
            rates.append((rate(sys.executable, "ours", name, precision), theirs, bare))
    for precision, rates in measured.items():
        ours, theirs, _ = map(statistics.median, zip(*rates, strict=True))
        ratios, shares = [a / b for a, b, _ in rates], [a / bare for a, _, bare in rates]
        ending = ("", "2×") if atari else (f"{statistics.median(shares):.0%}", "5×, or 70%")
        yield label_of(name, precision), f"{ours:,.0f}", f"{theirs:,.0f}", spread_of(ratios), *ending


def compare_weiss(peers_python: Path, rounds: int) -> Iterator[tuple[str, ...]]:
    for ours, peers, target in (
        ("training", [("maskable", "1"), ("maskable", "2")], "5× MaskablePPO"),
        ("adapter", [("engine",)], "0.8× the engine alone"),
    ):
        pairs = [
            (rate(sys.executable, "weiss", ours), max(rate(peers_python, "weiss", *way) for way in peers))
            for _ in range(rounds)
        ]
        rates = (f"{statistics.median(each):,.0f}" for each in zip(*pairs, strict=True))
        yield ours.capitalize(), *rates, spread_of([a / b for a, b in pairs]), target


def recording_cost(rounds: int) -> Iterator[tuple[str, ...]]:
    use_cores(1)
    ways = [("ours", "ppo-cartpole", "float32", *more) for more in ([], ["record.trajectories=all"])]
    ratios = [rate(sys.executable, *ways[0]) / rate(sys.executable, *ways[1]) for _ in range(rounds)]
    use_cores(2)
    yield "`ppo-cartpole` with every transition recorded, over none", spread_of(ratios), "1.1×"


def label_of(name: str, precision: str) -> str:
    return f"`{name}`" + ", bfloat16" * (precision != "float32")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    others = "weiss", "linear", "recording", "process", "sweeps", "threads", "solve"
    parser.add_argument("names", nargs="*", default=[*PEERS_AND_TARGETS, *POOLED, *others])
    parser.add_argument("--peers", type=Path, required=True, help="a virtual environment with benchmarks/peers.txt")
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()
    names, python, rounds = arguments.names, arguments.peers.absolute() / "bin/python", arguments.rounds
    if compared := [name for name in names if name in PEERS_AND_TARGETS]:
        headings = "Workload", "Cores", "rlrun, a second", "Peer", "Ratio (range)", "Target"
        print_table(headings, (row for name in compared for row in compare(name, python, rounds)))
    use_cores(2)
    if pooled := [name for name in names if name in POOLED]:
        headings = "Workload", "rlrun, steps/s", "SB3", "Ratio (range)", "Share of the bare rate", "Target"
        print_table(headings, (row for name in pooled for row in compare_pooled(name, python, rounds)))
    if "weiss" in names:
        headings = "Weiss Schwarz", "rlrun, moves/s", "Peer", "Ratio (range)", "Target"
        print_table(headings, compare_weiss(python, rounds))
    if "recording" in names:
        print_table(("Time of", "Ratio (range)", "At most"), recording_cost(rounds))
    if "process" in names:
        print_table(("Whole process", "Measured", "Target"), process.measure(rounds))
    if "sweeps" in names:
        print_table(("Sweeps and reports", "Measured", "Target"), sweeps.measure(rounds))
    if "threads" in names:
        print_table(("Time of", "Ratio", "At most"), threads.measure(rounds))
    if "solve" in names:
        print_table(("To solve", "rlrun", "SB3", "Ratio", "Without SB3's evaluations"), solve.measure(python, rounds))
    if "linear" in names:  # It trains in this process, whose peak memory any later child would start from.
        print_table(linear.HEADINGS, linear.measure(python, rounds))


if __name__ == "__main__":
    main()
