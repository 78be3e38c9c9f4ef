import json
import shlex
import sys
import tomllib
from pathlib import Path

from packaging.requirements import Requirement

from tests.support import ROOT, python

EXTRAS = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["optional-dependencies"]
FOR_DEVELOPERS = {"checks", "lint", "test", "torch"}
RUN = shlex.quote(str(ROOT / "tests/runs/stored/format-1"))
USES = [
    ("atari", "ale_py", "train task=ALE/Pong-v5"),
    ("box2d", "Box2D", "train env=gym task=LunarLander-v3"),
    ("dask", "distributed", "train -m seed=0,1 launcher=dask"),
    ("envpool", "envpool", "train env=envpool"),
    ("minari", "minari", f"export {RUN} --minari mine/run-v0"),
    ("minari", "minari", "train algo=bc demos=mine/run-v0"),
    ("minatar", "minatar", "train task=MinAtar/Breakout-v1"),
    ("mujoco", "mujoco", "train algo=ppo env=gym task=HalfCheetah-v5"),
    ("onnx", "onnx", f"export {RUN} --onnx policy.onnx"),
    ("pettingzoo", "pettingzoo", "train env=pettingzoo task=tictactoe_v3"),
    ("slurm", "submitit", "train -m seed=0,1 launcher=slurm launcher.executor=local"),
    ("tensorboard", "tensorboardX", "train record.tensorboard=true"),
    ("tensorboard", "tensorboardX", "train -m seed=0,1 record.tensorboard=true"),
    ("tune", "optuna", "tune algo=ppo"),
    ("video", "av", f"eval {RUN} --video play.mp4"),
    ("weiss", "weiss_sim", "train algo=ppo env=weiss"),
]
WITHOUT_EXTRAS = f"""
import json, shlex, sys
sys.modules.update(dict.fromkeys({[module for _, module, _ in USES]}))
import rlrun.envs.gym.suites
from rlrun.cli.main import app
rlrun.envs.gym.suites.entry_points = lambda **_: ()
for command in {[command for *_, command in USES]}:
    try:
        app(shlex.split(command), standalone_mode=False)
    except rlrun.BadInput as error:
        print(json.dumps(str(error)))
"""


def test_each_missing_extra_is_refused_with_the_command_that_installs_it():
    assert {extra for extra, *_ in USES} == EXTRAS.keys() - FOR_DEVELOPERS
    for (extra, *_), line in zip(USES, python(WITHOUT_EXTRAS).splitlines(), strict=True):
        words = shlex.split(json.loads(line).partition(f" needs rlrun's {extra} extra: ")[2])
        assert words[:4] == [sys.executable, "-m", "pip", "install"], line
        assert set(map(Requirement, words[4:])) == set(map(Requirement, EXTRAS[extra]))
    assert not list(Path().iterdir())
