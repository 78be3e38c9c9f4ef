import json
import shutil
from pathlib import Path

import pytest

import rlrun
from rlrun.report.statistics import interquartile_mean
from tests.support import QUICK, cli, manifest


def report(*paths):
    return json.loads(cli("report", *paths, "--format", "json").stdout)


def test_the_interquartile_mean_drops_a_quarter_from_each_end():
    assert interquartile_mean([100, 1, 2, 3, 4, 5, 6, 7]) == 4.5
    assert interquartile_mean([1, 2, 9]) == 4


def test_runs_that_differ_only_by_seed_are_one_group():
    random = [rlrun.train("algo=random", "steps=100", f"seed={seed}", f"threads={seed + 1}") for seed in range(5)]
    shutil.copytree(random[0].path, "outputs/a copy")
    for lr in 0.1, 0.2:
        rlrun.train(*QUICK, "steps=100", f"algo.lr={lr}", "eval.episodes=100")
    groups = {json.dumps(group["settings"]): group for group in report()["groups"]}
    assert groups.keys() == {'{"algo": "random"}', '{"algo": "dqn", "algo.lr": 0.1}', '{"algo": "dqn", "algo.lr": 0.2}'}
    group, scores = groups.pop('{"algo": "random"}'), [run.manifest["score"] for run in random]
    assert (group["task"], group["runs"], group["scores"]) == ("CartPole-v1", 5, scores)
    assert (group["mean"], group["iqm"]) == pytest.approx((sum(scores) / 5, sum(sorted(scores)[1:4]) / 3))
    assert min(scores) <= group["ci_low"] < group["iqm"] < group["ci_high"] <= max(scores)
    assert [other["ci_low"] for other in groups.values()] == [None, None]
    assert f"{group['iqm']:.4g}" in cli("report").stdout


def test_failed_unfinished_and_damaged_runs_are_listed_and_never_scored():
    for seed, name in enumerate(["good", "failed", "running", "damaged"]):
        rlrun.train("algo=random", "steps=10", f"seed={seed}", f"output=runs/{name}")
    for status in "failed", "running":
        changes = {"status": status, "error": "[bold]as text\x1b[2J"}
        Path(f"runs/{status}/manifest.json").write_text(json.dumps(manifest(f"runs/{status}") | changes))
    Path("runs/damaged/manifest.json").write_text("{")
    found = report("runs", "runs/good")
    [group] = found["groups"]
    assert (group["runs"], group["failed"], group["scores"]) == (1, 1, [manifest("runs/good")["score"]])
    assert [Path(problem["path"]).name for problem in found["problems"]] == ["damaged", "failed", "running"]
    assert r"[bold]as text\x1b[2J" in cli("report", "runs").stdout
