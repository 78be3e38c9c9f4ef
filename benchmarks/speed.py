"""Times rlrun and the fastest peer in turn, on one core, and prints a Markdown table: make bench

Name workloads to run only those: make bench ONLY="dqn-small process"
"""

import argparse
import os
import statistics
import subprocess
import sys
from pathlib import Path

from benchmarks import process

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


def rate(python: Path | str, module: str, name: str) -> float:
    environment = os.environ
    if module == "peers":
        # RLtools is many times slower without a current OpenBLAS, which OPENBLAS_CORETYPE would hold back.
        blas = str(Path(python).parents[1] / "blas/lib")
        environment = {key: value for key, value in os.environ.items() if not key.startswith("OPENBLAS_")}
        environment |= {
            "LIBRARY_PATH": blas,
            "LD_LIBRARY_PATH": blas,
            "JAX_PLATFORMS": "cpu",
            "PYTHONWARNINGS": "ignore",
        }
    output = subprocess.check_output([python, "-m", f"benchmarks.{module}", name], cwd=ROOT, env=environment, text=True)
    return float(output.split()[-1])


def compare(name: str, peers_python: Path, rounds: int) -> str:
    """The ratio is taken within each round, since a shared machine's speed drifts."""
    pairs = [(rate(sys.executable, "ours", name), rate(peers_python, "peers", name)) for _ in range(rounds)]
    ours, theirs = map(statistics.median, zip(*pairs, strict=True))
    ratios, (peer, target) = [a / b for a, b in pairs], PEERS_AND_TARGETS[name]
    ratio = f"{statistics.median(ratios):.2f}× ({min(ratios):.2f} to {max(ratios):.2f})"
    return f"| `{name}` | {ours:,.0f} | {peer} {theirs:,.0f} | {ratio} | {target}× |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=[*PEERS_AND_TARGETS, "process"])
    parser.add_argument("--peers", type=Path, required=True, help="a virtual environment with benchmarks/peers.txt")
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    print("| Workload | rlrun, a second | Peer | Ratio (range) | Target |\n| --- | --- | --- | --- | --- |")
    for name in arguments.names:
        if name != "process":
            print(compare(name, arguments.peers.absolute() / "bin/python", arguments.rounds), flush=True)
    if "process" in arguments.names:
        print("\n| Whole process | Measured | Target |\n| --- | --- | --- |")
        for row in process.measure(arguments.rounds):
            print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()
