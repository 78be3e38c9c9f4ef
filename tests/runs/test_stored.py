"""Runs that earlier releases wrote. They are never regenerated: each must open, whole, in every later release."""

import shutil
from pathlib import Path

import pytest

import rlrun


@pytest.mark.parametrize("stored", sorted(Path(__file__).with_name("stored").iterdir()), ids=lambda path: path.name)
def test_it_loads_reports_evaluates_and_resumes(stored):
    run = rlrun.load(shutil.copytree(stored, "run"))
    score, before = run.manifest["score"], run.trajectories
    assert len(before) == run.metrics.step.iloc[-1] == 300 and len(run.episodes) and len(run.evals)
    assert rlrun.compare(run.path).groups.scores[0] == [score] and run.evaluate().mean() == score
    after = rlrun.resume(run.path, "steps=500").trajectories
    assert after.step.tolist() == list(range(1, 501)) and after.action[:300].equals(before.action)
