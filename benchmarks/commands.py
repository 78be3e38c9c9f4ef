"""Every command on a job and on one ten times as large, from the command line and from Python.

python -m benchmarks.commands
"""

import contextlib
import itertools
import os
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from benchmarks.process import print_table, run

BLANK = Path(__file__).with_name("blank.py")
ACROBOT = "algo=ppo task=Acrobot-v1 algo.epochs=1 eval.episodes=0"
WIDE = f"algo=dqn task={BLANK}:Blank env.params.obs=1000 algo.train_every=1000 eval.episodes=0"
GYM = "algo=ppo env=gym task=CartPole-v1 algo.epochs=1 eval.episodes=0"
SHORT = "algo=dqn steps=1500 eval.episodes=3"
TABLE = "algo=q_learning task=CliffWalking-v1"


@dataclass(frozen=True)
class Case:
    """In a command, {n} is the size. A case reads what earlier ones of that size have written."""

    name: str
    size: int
    command: str = ""
    python: str = ""


CASES = [
    Case("`train`, steps", 500_000, f"train {ACROBOT} steps={{n}} output=long"),
    Case("`train`, steps of 1,000 observations", 10_000, f"train {WIDE} steps={{n}} output=wide"),
    Case("`train env=gym`, steps", 20_000, f"train {GYM} steps={{n}} output=gym"),
    Case("`train`, environments", 1638, f"train {ACROBOT} algo.rollout=8 steps=1 env.num_envs={{n}}"),
    Case("`train env=gym`, environments", 1638, f"train {GYM} algo.rollout=2 steps=1 env.num_envs={{n}}"),
    Case("`train`, episodes of a table", 50_000, f"train {TABLE} steps=1e9 stop.episodes={{n}} output=table"),
    Case("`train algo=bc`, demonstrations", 500_000, "train algo=bc task=Acrobot-v1 demos=long steps=1000"),
    Case("`train -m`, runs", 30, f"train -m {SHORT} seed=range({{n}}) output=sweep"),
    Case("`resume`, steps in the store", 10_000, "resume wide steps={more}"),
    Case("`resume`, finished runs", 30, "resume sweep"),
    Case("`eval`, episodes", 5000, "eval long --episodes {n}", "run.evaluate(episodes={n})"),
    Case("`eval env=gym`, episodes", 30, "eval long env=gym --episodes {n}", "run.evaluate('env=gym', episodes={n})"),
    Case("`eval --record`, episodes", 5000, "eval long --episodes {n} --record recording"),
    Case("`verify`, steps", 500_000, "verify long", "run.verify()"),
    Case("`verify`, steps of 1,000 observations", 10_000, "verify wide"),
    Case("`verify` in Gymnasium, steps", 20_000, "verify gym"),
    Case("`export --onnx`, steps", 500_000, "export long --onnx long.onnx", "run.export_onnx('again.onnx')"),
    Case("`export --minari`, steps", 20_000, "export gym --minari gym-v{n}"),
    Case("`report`, runs", 30, "report sweep", "rlrun.compare('sweep').groups"),
    Case("`report --html`, runs", 30, "report sweep --html sweep.html"),
    Case("`report --html`, episodes", 50_000, "report table --html table.html"),
    Case("`tune`, trials", 10, f"tune {SHORT} --trials {{n}} --seeds 2"),
    Case("`run.trajectories`, steps", 500_000, python="rlrun.load('long').trajectories"),
    Case("`policy.act`, rows of a table", 500_000, python="policy.act(column)"),
    Case("`policy.act`, rows of an array", 500_000, python="policy.act(rows)"),
    Case("`policy.act`, calls with one row", 10_000, python="for row in rows[:{n}, None]: policy.act(row)"),
]


def in_command_line(folder: str, case: Case, size: int) -> tuple[float, float]:
    return run(folder, *case.command.format(n=size, more=size + 1).split(), cache=os.environ["RLRUN_CACHE_DIR"])


def in_python(folder: str) -> Callable[[Case, int], float]:
    import numpy as np

    import rlrun

    loaded = rlrun.load(f"{folder}/long")
    column = loaded.trajectories.obs
    names = {"rlrun": rlrun, "run": loaded, "policy": loaded.policy(), "column": column, "rows": np.stack(column)}

    def seconds(case: Case, size: int) -> float:
        with contextlib.chdir(folder):
            began = time.perf_counter()
            exec(case.python.format(n=size), names)
            return time.perf_counter() - began

    return seconds


def measure(root: str) -> Iterator[tuple[str, ...]]:
    """The first folder fills the cache. Python comes last, since a child's peak memory starts from its parent's."""
    os.environ |= {"RLRUN_CACHE_DIR": os.environ.get("RLRUN_CACHE_DIR", f"{root}/cache")}
    folders = {tempfile.mkdtemp(dir=root): scale for scale in (1, 1, 10)}
    commands, calls = {}, {}
    for (folder, scale), case in itertools.product(folders.items(), CASES):
        os.environ["MINARI_DATASETS_PATH"] = folder
        if case.command:
            commands[case, scale] = in_command_line(folder, case, scale * case.size)
            print(case.name, scale, commands[case, scale], file=sys.stderr)
    for folder, scale in folders.items():
        seconds = in_python(folder)
        calls |= {(case, scale): seconds(case, scale * case.size) for case in CASES if case.python}
    for case in CASES:
        cells = ["{:.1f} s, {:.0f} MB".format(*commands[case, scale]) if case.command else "" for scale in (1, 10)]
        cells += [f"{calls[case, scale]:.2f} s" if case.python else "" for scale in (1, 10)]
        yield case.name, f"{case.size:,}", *cells


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as root:
        print_table(("Job", "Size", "Command", "Ten times", "Python", "Ten times"), list(measure(root)))
