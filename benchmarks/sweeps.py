"""The overhead of a sweep, its gain from a second core, and the time of a large report."""

import itertools
import shutil
import statistics
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.process import run
from rlrun.runs import directory

JOBS = 100
SWEEP = "train", "-m", f"seed=range({JOBS})"
EMPTY = *SWEEP, "steps=1", "eval.episodes=0", "launcher.jobs=1"
SHORT = *SWEEP, "steps=10000", "threads=1"


def copy_as_other_groups(sweep: Path, target: Path) -> None:
    """Ten copies, relabelled as five variants on each of two tasks, so that no run is dropped as a repeat."""
    for number, (task, lr) in enumerate(itertools.product(("CartPole-v1", "Acrobot-v1"), range(5))):
        for job in shutil.copytree(sweep, target / str(number)).glob("*/config.yaml"):
            config = directory.read_config(job.parent)
            config["algo"]["lr"] += lr
            job.write_text(directory.config_text(config | {"task": task, "variant": f"v{lr}"}))


def measure(rounds: int) -> Iterator[tuple[str, str, str]]:
    with tempfile.TemporaryDirectory() as folder:

        def seconds(*arguments: str) -> float:
            return run(folder, *arguments)[0]

        def median(*arguments: str) -> float:
            return statistics.median(seconds(*arguments) for _ in range(rounds))

        seconds(*SHORT, "output=short")  # It also fills the cache.
        yield f"A sweep of {JOBS} one-step jobs on one worker, for each job", f"{median(*EMPTY) / JOBS:.3f} s", "0.15 s"
        gain = statistics.median(seconds(*SHORT, "launcher.jobs=1") / seconds(*SHORT) for _ in range(rounds))
        yield f"{JOBS} jobs of 10,000 steps: two workers over one", f"{gain:.2f}×", "1.8×"
        copy_as_other_groups(Path(folder, "short"), Path(folder, "many"))
        yield f"`rlrun report` over {10 * JOBS:,} runs", f"{median('report', 'many'):.1f} s", "5 s"
        yield "The same with `--html`", f"{median('report', 'many', '--html', 'many.html'):.1f} s", ""
