import csv
import io
import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from markdown_it import MarkdownIt
from rich.console import Console

import rlrun
from rlrun.report import terminal
from rlrun.report.comparison import Options, Report
from tests.report.made_up import write_run, write_runs
from tests.support import PROBES, QUICK, ROOT, cli, manifest, python


def report(*arguments):
    return json.loads(cli("report", *arguments, "--format", "json").stdout)


def groups(**options):
    return rlrun.compare(**options).groups.set_index("name")


def test_runs_that_differ_only_by_seed_are_one_group():
    random = [rlrun.train("algo=random", "steps=100", f"seed={seed}", f"threads={seed + 1}") for seed in range(5)]
    shutil.copytree(random[0].path, "outputs/a copy")
    for lr in 0.1, 0.2:
        rlrun.train(*QUICK, "steps=100", f"algo.lr={lr}", "eval.episodes=100")
    found = {json.dumps(group["settings"]): group for group in report()["groups"]}
    assert found.keys() == {'{"algo": "random"}', '{"algo": "dqn", "algo.lr": 0.1}', '{"algo": "dqn", "algo.lr": 0.2}'}
    group, scores = found.pop('{"algo": "random"}'), [run.manifest["score"] for run in random]
    assert (group["task"], group["runs"], group["scores"]) == ("CartPole-v1", 5, scores)
    assert (group["mean"], group["iqm"]) == pytest.approx((sum(scores) / 5, sum(sorted(scores)[1:4]) / 3))
    assert min(scores) <= group["ci_low"] < group["iqm"] < group["ci_high"] <= max(scores)
    assert [other["ci_low"] for other in found.values()] == [None, None]
    assert f"{group['iqm']:.4g}" in cli("report").stdout


def test_failed_unfinished_and_damaged_runs_are_listed_and_never_scored():
    good, failed, running, *damaged = write_runs(range(8))
    for path, status in (failed, "failed"), (running, "running"):
        (path / "manifest.json").write_text(json.dumps(manifest(path) | {"status": status}))
    (damaged[0] / "manifest.json").write_text("{")
    (damaged[1] / "manifest.json").write_text(json.dumps(manifest(damaged[1]) | {"score": float("nan")}))
    (damaged[2] / "config.yaml").unlink()
    (damaged[3] / "evals/part-00000000.parquet").write_bytes(b"PAR1")
    shutil.rmtree(damaged[4] / "evals")
    found = report("outputs", good)
    [group] = found["groups"]
    assert (group["runs"], group["failed"], group["scores"]) == (1, 1, [0])
    assert [problem["path"] for problem in found["problems"]] == list(map(str, [failed, running, *damaged]))
    for style in "table", "md", "csv":
        done = cli("report", "--format", style)
        assert all(path.name in done.stdout + done.stderr for path in (failed, running, *damaged))


def test_a_sweeps_missing_jobs_and_a_damaged_plan_are_listed():
    cli("train", "-m", "algo=random", "steps=9", "seed=0,1", "output=s")
    shutil.rmtree("s/1")
    for _ in "after it has ended", "while it runs":
        assert rlrun.compare("s").problems.to_numpy().tolist() == [["s/1", "not started"]]
        Path("s/runs.parquet").unlink(missing_ok=True)
    Path("s/sweep.yaml").write_text("jobs: [")
    assert "list of jobs is damaged" in rlrun.compare("s").problems.reason.item()


def test_a_group_with_diverged_runs_is_marked_and_not_ranked_on_its_survivors():
    for task in "CartPole-v1", "Acrobot-v1":
        write_runs([100] * 5, task=task, algo__lr=1)
        write_runs([500] * 5, task=task, algo__lr=2)
    write_run(0, seed=9, status="failed", algo__lr=2)
    found = rlrun.compare(baseline="algo.lr=1")
    steady, wild = found.groups.query("task == 'CartPole-v1'").itertuples()
    assert (steady.rank, wild.name, wild.failed) == (1, "algo.lr=2", 1) and "failures" in wild.marks
    assert np.isnan([wild.rank, wild.difference, found.methods.iqm[1]]).all() and found.improvements.empty
    assert found.methods.name.tolist() == ["algo.lr=1", "algo.lr=2"]


def test_a_copy_or_a_repeated_seed_does_not_narrow_an_interval():
    first, *_ = write_runs([1, 5, 2, 9, 7])
    before = groups().drop(columns="repeats")
    shutil.copytree(first, "outputs/copy")
    Path("outputs/link").symlink_to(first.absolute())
    Path("outputs/loop").symlink_to(".")
    write_runs([6, 6, 6, 6, 6])
    assert groups().drop(columns="repeats").equals(before) and groups().repeats.item() == 6


def test_intervals_are_absent_flagged_or_plain_and_unequal_budgets_are_marked():
    for count in 4, 9, 10:
        write_runs(range(count), algo__lr=count)
    found = groups()
    assert found.ci_low.isna().tolist() == [False, False, True] and found.marks.tolist() == [[], ["few runs"], []]
    write_runs([0], steps=2000)
    assert all("budget" in marks for marks in groups().marks)


def test_steps_and_seconds_to_a_threshold_count_the_runs_that_never_reach_it():
    for seed, last in enumerate([500, 500, 0]):
        write_run(last, seed, {200: 0, 400: 480 * (seed == 0), 600: last, 1000: last})
    assert groups()[["reached", "steps_to_threshold", "seconds_to_threshold"]].to_numpy().tolist() == [[2, 600, 6]]
    assert groups().steps_per_second.item() == 100
    assert groups(threshold=501)[["reached", "steps_to_threshold"]].to_numpy().tolist() == [[0, None]]


def test_a_baseline_gives_an_interval_for_each_difference():
    write_runs(range(10), algo="dqn")
    write_runs(range(20, 30), algo="ppo", algo__lr=1)
    write_runs(range(1, 11), algo="ppo", algo__lr=2)
    for name in "dqn", "algo=dqn":
        far, near, _ = groups(baseline=name).itertuples()
        assert (far.difference, near.difference) == (20, 1)
        assert 15 < far.difference_low < 20 < far.difference_high < 25 and near.difference_low < 0
    for name, words in ("ppo", "several groups"), ("algo=dqm", "Did you mean algo=dqn"):
        with pytest.raises(rlrun.BadInput, match=words):
            rlrun.compare(baseline=name)


def test_a_method_is_its_explicit_overrides_whatever_each_tasks_preset_adds():
    for task, scores, steps in (
        ("CartPole-v1", [250, 500], 1000),
        ("Acrobot-v1", [-500, -280], 2000),
        ("Mine", [3, 4], 8),
    ):
        for algo, score in zip(("dqn", "ppo"), scores, strict=True):
            write_runs([score] * 5, task=task, algo=algo, steps=steps, implied={"algo.lr": score})
    found = rlrun.compare()
    assert found.methods[["name", "mean"]].to_numpy().tolist() == [["algo=ppo", 0.75], ["algo=dqn", 0.25]]
    assert found.improvements.probability.tolist() == [1] and "Mine" in " ".join(found.notes)
    assert found.profiles.query("name == 'algo=ppo' and threshold in (0.48, 0.5)").share.tolist() == [1, 0.5]
    assert rlrun.compare(bounds={"Mine": (0, 4)}).methods["mean"][0] == pytest.approx(2.5 / 3)
    assert "Acrobot-v1 (-500 to -60), CartPole-v1 (0 to 500)" in cli("report").stdout


def test_a_method_is_neither_lost_to_a_stray_run_nor_merged_with_another():
    for task in "CartPole-v1", "Acrobot-v1":
        write_run(0, task=task, implied={"algo.lr": 1, "tuned": f"dqn/{task}"})
    write_run(0, tuned="none", implied={"algo.lr": 2})
    write_run(0, task="MountainCar-v0", algo__lr=3)
    write_run(0, task="CartPole-v1", algo="a2c", variant="n = 4")
    write_run(0, task="Acrobot-v1", algo="ppo", variant="n = 4")
    found = rlrun.compare()
    assert found.methods[["name", "tasks"]].to_numpy().tolist() == [["algo=dqn", ["Acrobot-v1", "CartPole-v1"]]]
    for name in "algo=dqn tuned=none on CartPole", "algo.lr=3 on MountainCar", "n = 4 algo=a2c", "n = 4 algo=ppo":
        assert name in " ".join(found.notes)


def test_pooling_does_not_count_the_same_weights_twice():
    for episodes in 2, 3:
        rlrun.train(*QUICK, "steps=200", f"eval.episodes={episodes}")
    assert groups().runs.tolist() == [1, 1] and groups(by="algo").runs.tolist() == [1]


def test_variants_are_named_with_the_axes_that_cross_them():
    for lr in 1, 2:
        write_runs([lr], variant="full", algo__lr=lr, implied={"algo.double": True})
        write_runs([-lr], variant="plain", algo__lr=lr, algo__double=False)
    assert groups().index.tolist() == ["full algo.lr=2", "full algo.lr=1", "plain algo.lr=1", "plain algo.lr=2"]
    assert groups(by="variant").scores.to_dict() == {"variant=full": [1, 2], "variant=plain": [-1, -2]}
    assert groups(by="algo.lr").marks.tolist() == [["mixed"]] * 2
    effect = rlrun.compare(x="algo.lr").curves
    assert effect[["x", "iqm"]].to_numpy().tolist() == [[1, 1], [2, 2], [1, -1], [2, -2]]


def test_curves_of_unequal_length_line_up_by_step():
    write_run(8, 0, {100: 0, 200: 4, 300: 8})
    write_run(10, 1, {100: 0, 300: 2, 400: 6, 500: 10})
    curves = rlrun.compare().curves
    assert dict(zip(curves.x, curves.iqm, strict=True)) == {100: 0, 200: 2.5, 300: 5, 400: 7, 500: 9}
    assert rlrun.compare(x="seconds", y="episode_return").curves[["x", "iqm"]].iloc[-1].tolist() == [5, 8]


def test_a_curve_by_episode_is_of_each_episodes_own_return():
    run = rlrun.train("algo=random", "steps=500")
    assert rlrun.compare(x="episode").curves.iqm.tolist() == run.episodes.episode_return.tolist()
    (run.path / "episodes/part-00000001.parquet").write_bytes(b"")
    assert "damaged" in rlrun.compare(x="episode").problems.reason.item()


@pytest.mark.parametrize(
    "arguments", ["--x nope", "--y nope", "--by nope", "--bounds 3:1", "--threshold a=1", "--figure a.gif"]
)
def test_a_mistake_gets_one_line(arguments):
    write_runs([1])
    assert len(cli("report", *arguments.split(), status=2).stderr.splitlines()) == 1


def test_a_narrow_terminal_shows_every_number_whole_and_the_curves():
    write_runs(np.arange(10) * -1234.5, variant="a rather long name for a variant, as some are", algo__lr=1)
    write_runs(range(10), variant="b", algo__lr=2)
    console = Console(width=60, record=True, file=io.StringIO())
    for part in terminal.render(Report([Path("outputs")], Options(baseline="b")), console):
        console.print(part)
    shown = console.export_text()
    assert (
        "…" not in shown
        and re.search(r"-5,559.8 \(-[\d,.]+ to -[\d,.]+\)", shown)
        and "●●●" in shown
        and "○○○" in shown
    )


HOSTILE = "=1+1|[bold]<b>x</b> **y** `z` [a](http://b) www.c.example $d$;@e\x1b[2J\n# f"


def test_markup_in_a_name_stays_text():
    write_runs([1], variant=HOSTILE)
    write_runs([2], variant="-2", algo__lr=1)
    shown = HOSTILE.replace("\x1b", r"\x1b").replace("\n", r"\n")
    assert shown in cli("report").stdout
    page = MarkdownIt("js-default", {"html": True}).render(cli("report", "--format", "md").stdout)
    assert f"<td>{shown.replace('<', '&lt;').replace('>', '&gt;')}</td>" in page
    names = [row["name"] for row in csv.DictReader(io.StringIO(cli("report", "--format", "csv").stdout))]
    assert names == ["'-2", "'" + shown.replace(";@", ";'@")]


def test_it_imports_nothing_that_a_run_names_and_resolves_no_interpolation():
    Path("trap.py").write_text("open('sprung', 'w')")
    for value in "${oc.env:HOME}", "${steps}":
        write_runs([1], task="trap.py:Task", listeners=["trap:Listener"], algo="trap", env__params__secret=value)
    (write_run(1) / "config.yaml").write_text("!!python/object/apply:os.mkdir [sprung]")
    assert "${oc.env:HOME}" in cli("report", "--html", "page.html").stdout and not Path("sprung").exists()
    assert str(Path.home()) not in Path("page.html").read_text("utf-8")
    source = "import sys, rlrun.cli.reporting; print({'omegaconf', 'rlrun.user_code', 'llvmlite'} & set(sys.modules))"
    assert python(source) == "set()"


def test_a_run_from_another_machine_reports_and_evaluates_the_same(monkeypatch):
    Path("there").mkdir()
    shutil.copy(PROBES, "there/mine.py")
    with monkeypatch.context() as patch:
        patch.chdir("there")
        run = rlrun.train("task=mine.py:Lottery", *QUICK, "steps=300")
    before = report(run.path)
    shutil.move(run.path, "renamed")
    shutil.move("there/mine.py", "mine.py")
    shutil.rmtree("there")
    assert report("renamed") == before and rlrun.load("renamed").evaluate().mean() == run.manifest["score"]
    shutil.move("mine.py", "other.py")
    assert json.loads(cli("eval", "renamed", "task=other.py:Lottery", "--json").stdout)["mean"] == run.manifest["score"]


def test_a_run_of_an_earlier_release_joins_the_group_of_its_settings():
    old = shutil.copytree(ROOT / "tests/runs/stored/format-1", "outputs/old")
    rlrun.train(f"experiment={old}/config.yaml", "seed=99", "output=outputs/new")
    assert groups().runs.tolist() == [2]


def test_the_documented_queries_run():
    pytest.importorskip("duckdb", reason="needs the checks extra")
    cli("train", "-m", *QUICK, "algo=dqn,qrdqn", "task=CartPole-v1,Acrobot-v1", "seed=0,1", "steps=600", "output=sweep")
    scope = {}
    for block in re.findall(r"```python\n(.*?)```", (ROOT / "docs/analysis.md").read_text("utf-8"), re.DOTALL):
        exec(block, scope)
    assert len(scope["table"]) == 4 and len(scope["lengths"]) and len(scope["curves"]) and len(scope["first"]) == 4
    assert sorted(scope["table"].score) == pytest.approx(sorted(scope["comparison"].groups["mean"]))
