import re
import sqlite3
from pathlib import Path

import pytest

import rlrun
from rlrun.config.design import design_of
from rlrun.config.library import Library
from rlrun.report.statistics import interquartile_mean
from rlrun.tuning.space import Range, space_of
from tests.support import QUICK, cli, killed, manifest, probe, spawn, wait_until

HILL = *probe("Hill"), "algo=random", "steps=1", "eval.episodes=1"
SEARCH = "tune", *HILL, "env.params.place=interval(-5,5)"


@pytest.fixture
def optuna():
    return pytest.importorskip("optuna", reason="needs the tune extra")


def space(*overrides):
    library = Library()
    return space_of(design_of(overrides, library), library)


def test_ranges_are_hydra_overrides():
    found = space(
        "algo.lr=tag(log,interval(1e-4,1e-2))", "algo.batch_size=interval(16,64)", "algo.n_step=range(1,8,3)",
        "net.hidden=[8],[8,8]", "algo.tau=1",
    )  # fmt: skip
    assert found.fixed == {"algo.tau": 1} and found.ranges == {
        "algo.lr": Range(None, 1e-4, 1e-2, log=True),
        "algo.batch_size": Range(None, 16, 64, step=1),
        "algo.n_step": Range(None, 1, 7, step=3),
        "net.hidden": Range([[8], [8, 8]]),
    }


@pytest.mark.parametrize("algo", ["dqn", "qrdqn", "nstep_q", "pqn", "ppo", "a2c", "sac", "td3"])
def test_each_learner_has_default_ranges_for_what_is_not_given(algo):
    ranges = space(f"algo={algo}", "algo.gamma=0.9").ranges
    assert len(ranges) > 3 and ranges["algo.lr"].log and "algo.gamma" not in ranges


@pytest.mark.parametrize(
    ("overrides", "words"),
    [
        ("algo=random", "no default ranges"),
        ("seed=range(3)", "--seeds"),
        ("task=CartPole-v1,Acrobot-v1", "cannot be tuned"),
        ("algo.gamma=interval(0.5,1.5)", "at most 1"),
        ("algo.clip=interval(0.1,0.2)", "no effect"),
        ("algo.lr=tag(log,interval(0,1))", "above 0"),
        ("algo.lr=tag(lg,interval(1,2))", "only tag is log"),
        ("experiment=zoo", "one variant"),
    ],
)
def test_a_mistake_is_named(overrides, words):
    with pytest.raises(rlrun.BadInput, match=re.escape(words)):
        space(*overrides.split())


def states(root):
    with sqlite3.connect(Path(root, "study.db")) as database:
        return [state for (state,) in database.execute("select state from trials")]


def test_it_finds_the_hill_prunes_and_reports_fresh_seeds(optuna):
    root = Path("a study? 100%")
    printed = cli(*SEARCH, "--trials=30", f"output={root}").stdout
    assert len(states(root)) == 30 and "PRUNED" in states(root) and len(list(root.glob("trials/*/*"))) < 90

    comparison = rlrun.compare(root)
    [group], fresh, trials = comparison.groups.itertuples(), comparison.runs, rlrun.compare(root / "trials").runs
    assert fresh.seed.tolist() == list(range(10)) and set(trials.seed) == {1_000_000, 1_000_001, 1_000_002}
    assert f"score: {interquartile_mean(fresh.score):.4g} " in printed and group.runs == 10
    assert "Left out as trials" in " ".join(comparison.notes)

    again = rlrun.train(f"experiment={root}/best.yaml")
    assert again.manifest["score"] == fresh.score[0]
    assert again.config["env"]["params"]["place"] == pytest.approx(2, abs=0.5)


def test_a_study_survives_a_kill_and_can_be_extended(optuna):
    command = *SEARCH, "--seeds=2", "--fresh-seeds=2", "output=s"
    study = spawn(*command, "--trials=20")
    wait_until(Path("s/trials/0004/0/manifest.json").exists, study)
    killed(study)
    kept = {path: path.read_text() for path in Path("s").glob("trials/*/*/manifest.json")}
    assert "RUNNING" in states("s")
    cli("resume", "latest")
    assert len(states("s")) == 20 and set(states("s")) <= {"COMPLETE", "PRUNED"}
    assert all(path.read_text() == text for path, text in kept.items() if '"finished"' in text)
    assert all(manifest(path.parent)["status"] == "finished" for path in kept)
    cli(*command, "--trials=22")
    assert len(states("s")) == 22
    assert "other settings" in cli(*command, "steps=2", status=2).stderr


def test_a_trial_that_diverges_loses_and_takes_no_other_with_it(optuna):
    search = (
        "tune",
        *QUICK,
        "steps=300",
        "algo.optimizer=sgd",
        "algo.max_grad_norm=null",
        "--seeds=1",
        "--fresh-seeds=1",
    )
    done = cli(*search, "algo.lr=1e-3,1e30", "--trials=8")
    assert "diverged" in done.stderr and "algo.lr=0.001" in done.stdout
    assert "Every trial failed" in cli(*search, "algo.lr=1e29,1e30", "--trials=2", status=1).stderr


def test_it_runs_through_submitit(optuna):
    pytest.importorskip("submitit", reason="needs the slurm extra")
    cli(*SEARCH, "--trials=2", "--seeds=1", "--fresh-seeds=1", "launcher=slurm", "launcher.executor=local", "output=s")
    assert states("s") == ["COMPLETE"] * 2 and len(list(Path("s/slurm").glob("*_result.pkl"))) == 4
