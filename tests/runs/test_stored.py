"""Runs that earlier releases wrote. They are never regenerated: each must open, whole, in every later release."""

import json
import platform
import shutil
from pathlib import Path

import numpy as np
import pytest

import rlrun
from rlrun.config.schema import Config
from rlrun.contract import Spaces
from rlrun.runs import checkpoints
from rlrun.training.policy import Policy
from tests.support import cli, manifest

STORED = Path(__file__).with_name("stored")


@pytest.fixture(params=sorted(STORED.iterdir()), ids=lambda path: path.name)
def run(request):
    return rlrun.load(shutil.copytree(request.param, "run"))


def test_it_loads_reports_evaluates_and_resumes(run):
    score, before = run.manifest["score"], run.trajectories
    assert len(before) == run.metrics.step.iloc[-1] == 300 and len(run.episodes) and len(run.evals)
    assert rlrun.compare(run.path).groups.scores[0] == [score] and run.evaluate().mean() == score
    assert run.evaluate().tolist() == run.evals.query("final").sort_values("episode").episode_return.tolist()
    assert len(run.evaluate(checkpoint="best")) == run.config["eval"]["episodes"]

    weights = checkpoints.read(run.path, "last", "policy")
    values, resumed = run.policy().value(before.obs), rlrun.resume(run.path, "steps=500")
    after = resumed.trajectories
    assert after.step.tolist() == list(range(1, 501)) and after.action[:300].equals(before.action)
    assert resumed.manifest["status"] == "finished" and resumed.metrics.updates.is_monotonic_increasing
    # The learning rate has decayed, so a run that went on from the stored weights is still near them.
    later = checkpoints.read(run.path, "last", "policy")
    moved = {name: later[name] for name in weights if name.endswith(("weight", "bias"))}  # Statistics drift too.
    policy = Policy(Config.read(run.path), Spaces.from_json(run.manifest["spaces"]), run.path, weights | moved)
    assert 0 < np.abs(policy.value(before.obs) - values).max() < 0.1 * np.abs(values).max()


@pytest.mark.parametrize("run", [STORED / "format-1"], indirect=True, ids=["format-1"])
def test_it_evaluates_and_resumes_on_another_kind_of_cpu(run):
    """The architecture's plainest has 4 lanes, where the runs were written with 16."""
    plainest = {"NUMBA_CPU_NAME": "x86-64" if platform.machine() == "x86_64" else "generic"}
    assert json.loads(cli("eval", run.path, "--json", **plainest).stdout)["mean"] == run.manifest["score"]
    cli("resume", run.path, "steps=500", **plainest)
    after = manifest(run.path)
    assert (after["status"], after["steps"], after["exact"]) == ("finished", 500, False)
    assert "kind of CPU" in after["inexact_reason"]
