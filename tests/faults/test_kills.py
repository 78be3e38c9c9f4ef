"""SIGKILL at random moments. The seed picks what each kill aims at, and the scheduler has the last word."""

import itertools
import os
import random
import signal
import subprocess
import sys
import time
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import pytest

import rlrun
from rlrun.runs import checkpoints, directory
from tests.faults import victim
from tests.faults.form import LONG_KILLS, SEED
from tests.runs.variants import SMALL, VARIANTS
from tests.support import QUICK, TABLES, assert_same_run, cli, manifest

COMMON = "steps=3000", "eval.every=500", "eval.episodes=2", "checkpoint.seconds=0", "threads=1"
TEACHING = (
    "demos=expert", "reward.gail=0.1", "reward.curiosity=0.2", "reward.rnd=0.3", "reward.hidden=[16]",
    "normalize.reward=false", "tuned=none", "net.hidden=[16,16]",
    "env.params.length={lessons: [{value: 0.4, progress: 0.5}, {value: {uniform: [0.4, 0.6]}}], min_episodes: 1}",
)  # fmt: skip
WEISS = "algo=ppo", "net.hidden=[16]", "net.activation=relu", "algo.rollout=32", "algo.epochs=1", "algo.shared=true"


@dataclass(frozen=True)
class Scenario:
    settings: tuple[str, ...]
    command: tuple[str, ...] = ("train",)
    extra: str | None = None  # A module that it needs.
    tables: tuple[str, ...] = TABLES


SCENARIOS = {
    "study": Scenario(
        (*QUICK, "steps=300", "eval.every=100", "record.trajectories=all", "launcher.jobs=1"),
        ("tune", "algo.lr=interval(1e-4,1e-2)", "--trials=3", "--seeds=1", "--fresh-seeds=1"),
        "optuna",
    ),
    "sweep": Scenario((*VARIANTS["dqn"], "steps=1000", "launcher.jobs=2"), ("train", "-m", "seed=0,1,2")),
    "gym-sweep": Scenario((*VARIANTS["ppo"], "env=gym", "steps=1000", "launcher.jobs=1"), ("train", "-m", "seed=0,1")),
    **{name: Scenario(VARIANTS[name]) for name in ("qrdqn", "nstep_q", "pqn", "a2c", "sac", "td3")},
    "gym": Scenario((*VARIANTS["qrdqn"], "env=gym")),
    "gym-workers": Scenario((*VARIANTS["ppo"], "env=gym", "env.workers=2")),
    "envpool": Scenario((*VARIANTS["dqn"], "env=envpool"), extra="envpool"),
    "pettingzoo": Scenario((*SMALL, "env=pettingzoo", "algo=ppo", "algo.rollout=20", "steps=1500"), extra="pettingzoo"),
    "weiss": Scenario(("env=weiss", "tuned=none", "env.num_envs=4", *WEISS), extra="weiss_sim"),
    "self-play": Scenario(("task=Nim", "algo=ppo", "steps=8000")),
    "memory": Scenario((*VARIANTS["ppo"], "net.memory=gru", "net.memory_size=16", "net.sequence=5")),
    "taught-ppo": Scenario((*TEACHING, "algo=ppo", "algo.rollout=16", "algo.epochs=2", "imitation.cloning=1")),
    "taught-dqn": Scenario((*TEACHING, *QUICK)),
    "sarsa": Scenario(("algo=sarsa", "task=MountainCar-v0", "env.num_envs=3")),
    "lstd": Scenario(("algo=lstd", "task=RandomWalk"), tables=("metrics", "episodes", "trajectories")),
}
SHORT_KILLS = {"sweep": 2, "qrdqn": 3, "gym": 2}
KILLS = (
    {name: len(range(index, LONG_KILLS, len(SCENARIOS))) for index, name in enumerate(SCENARIOS)}
    if LONG_KILLS
    else SHORT_KILLS
)
AIMS = {  # The most times that it may begin before the kill, and the most seconds after that.
    "start-up": (1, 0.6),
    "recovery": (1, 0.01),
    "opening": (1, 0.01),
    "training": (12, 0.001),
    "evaluation": (2, 0.005),
    "flush": (20, 0.001),
    "checkpoint": (8, 0.003),
    "manifest": (4, 0.001),
    "ending": (1, 0.02),
}


def run_and_kill(arguments, chance):
    """Returns what the process was doing when it was killed, or None if it finished first."""
    aims = [*AIMS, "checkpoint", "flush", "evaluation"]
    aim = chance.choice([each for each in aims if each != "recovery" or arguments[0] == "resume"])
    count, delay = chance.randint(1, AIMS[aim][0]), chance.uniform(0, AIMS[aim][1])
    kill = chance.choice([os.kill, os.killpg])  # Workers that outlive it must end by themselves.
    command = [sys.executable, victim.__file__, *arguments]
    doing, messages, last = defaultdict(list), [], None
    with subprocess.Popen(
        command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, start_new_session=True
    ) as process:
        for line in process.stderr:
            message, _, event = line.partition(victim.MARK)
            messages.append(message)
            if not event:
                continue
            verb, moment, last = event.split()
            doing[last] = [each for each in doing[last] if each not in (moment, "start-up")]
            if verb == "enters":
                doing[last].append(moment)
                count -= moment == aim
                if moment == aim and count == 0:
                    time.sleep(delay)
                    kill(process.pid, signal.SIGKILL)
    assert process.returncode in (0, -signal.SIGKILL), "".join(messages)
    if process.returncode == 0:
        return None
    return "reopening" if arguments[0] == "resume" and "opening" in doing[last] else ["other", *doing[last]][-1]


def standings(root):
    """Of each run, after checking that every file is whole."""
    for part in root.rglob("part-*.parquet"):
        pd.read_parquet(part)
    for saved in root.rglob("checkpoints/*.npz"):
        checkpoints.check(saved.parents[1], saved.stem)
    return {file.parent: manifest(file.parent) for file in root.rglob("manifest.json") if ".staging" not in file.parts}


def assert_nothing_lost(before, after):
    for run, then in before.items():
        assert after[run] == then if then["status"] == "finished" else after[run]["steps"] >= then["steps"]


def assert_same_results(whole, killed, scenario):
    runs = [run.relative_to(whole) for run in directory.find_runs(whole)]
    assert runs and runs == [run.relative_to(killed) for run in directory.find_runs(killed)]
    for run in runs:
        if scenario.extra == "envpool":  # Its episodes cannot be brought back, but no step is lost or counted twice.
            ours, theirs = rlrun.load(killed / run), rlrun.load(whole / run)
            assert (ours.manifest["status"], ours.manifest["exact"]) == ("finished", False)
            assert all(getattr(ours, name).step.equals(getattr(theirs, name).step) for name in ("metrics", "evals"))
            assert ours.trajectories.step.equals(theirs.trajectories.step)
        else:
            assert manifest(killed / run)["exact"]
            assert_same_run(whole / run, killed / run, scenario.tables)
    for results in whole.rglob(directory.RESULTS):
        rows = [pd.read_parquet(root / results.relative_to(whole)) for root in (whole, killed)]
        pd.testing.assert_frame_equal(*(each.drop(columns=["run_id", "seconds", "output"]) for each in rows))


@pytest.mark.parametrize("name", [name for name, kills in KILLS.items() if kills])
def test_work_that_is_killed_again_and_again_ends_as_if_it_never_was(name, request):
    scenario, chance, left = SCENARIOS[name], random.Random(f"{SEED} {name}"), KILLS[name]
    if scenario.extra:
        pytest.importorskip(scenario.extra, reason=f"needs {scenario.extra}")
    if "demos=expert" in scenario.settings:
        rlrun.train("algo=random", "steps=500", "eval.episodes=0", "output=expert")
    settings = {word.partition("=")[0]: word for word in (*COMMON, *scenario.settings)}.values()
    if scenario.command == ("train",):
        rlrun.train(*settings, "output=whole")
    else:
        cli(*scenario.command, *settings, "output=whole")

    for root in (Path(f"killed-{number}") for number in itertools.count()):
        before = {}

        def arguments(root=root):
            begun = any((root / plan).exists() for plan in (directory.CONFIG, directory.SWEEP, directory.STUDY))
            return ("resume", str(root)) if begun else (*scenario.command, *settings, f"output={root}")

        while left and (moment := run_and_kill(arguments(), chance)):
            request.node.user_properties.append(("kill", moment))
            left, after = left - 1, standings(root)
            assert_nothing_lost(before, after)
            before = after
        if not left:
            cli(*arguments())
        assert_nothing_lost(before, standings(root))
        assert_same_results(Path("whole"), root, scenario)
        if not left:
            break
