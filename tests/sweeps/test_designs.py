import re
from pathlib import Path

import pytest

import rlrun
from rlrun import launchers
from rlrun.config.design import design_of
from rlrun.config.library import Library
from rlrun.keys import as_overrides
from rlrun.sweeps.jobs import check_jobs, compose_jobs


def settings_of(keys, *overrides, file=None):
    if file:
        Path("study.yaml").write_text(file)
    library = Library()
    jobs = compose_jobs(design_of([*overrides, *["experiment=study.yaml"] * bool(file)], library), library)
    return [tuple(map(as_overrides(job.config).get, keys.split())) for job in jobs]


@pytest.mark.parametrize(
    ("override", "values"),
    [
        ("seed=range(1,8,3)", [1, 4, 7]),
        ("seed=choice(3,1)", [3, 1]),
        ("seed=sort(3,1,2,reverse=true)", [3, 2, 1]),
        ("seed=int(tag(log,choice(1.0,2.0)))", [1, 2]),
        ("algo.tau=range(0.25,1,0.25)", [0.25, 0.5, 0.75]),
        ("net.hidden=[8],[8,8]", [[8], [8, 8]]),
        ("algo=glob(*q*,exclude=[*dqn])", ["greedy_gq", "nstep_q", "pqn", "q_learning", "q_sigma"]),
        ("task=CartPole-v1,Acrobot-v1", ["CartPole-v1", "Acrobot-v1"]),
        ("+env.params.length=1,2", [1, 2]),
    ],
)
def test_hydras_sweep_grammar(override, values):
    assert [value for (value,) in settings_of(override.partition("=")[0].lstrip("+"), override)] == values


def test_a_setting_goes_to_the_jobs_that_use_it():
    found = settings_of("algo algo.quantiles", "algo=glob([*dqn,random])", "algo.quantiles=3,5", "seed=range(2)")
    assert found == [("dqn", None)] * 2 + [("qrdqn", 3)] * 2 + [("qrdqn", 5)] * 2 + [("random", None)] * 2


@pytest.mark.parametrize(
    "sweep",
    [
        "sweep:\n  seed: range(2)\n  algo.lr: 1e-3, 1e-2",
        "sweep: {seed: [0, 1], algo: {lr: [1e-3, 0.01]}}",
        "hydra:\n  mode: MULTIRUN\n  sweeper:\n    params:\n      seed: 0,1\n      +algo.lr: choice(0.001,0.01)",
    ],
)
def test_a_files_sweep_can_be_written_in_several_ways(sweep):
    assert settings_of("seed algo.lr", file=sweep) == [(0, 0.001), (0, 0.01), (1, 0.001), (1, 0.01)]


ABLATION = """
tuned: none
algo: {n_step: 5}
sweep: {seed: "0,1"}
variants:
  full:
  short: {algo: {n_step: 1}}
  lucky: [seed=7, algo.double=false]
  same: algo.n_step=5 net.hidden=[64, 64]
"""


def test_variants_are_crossed_with_the_sweep_and_the_command_line_wins():
    keys = "variant seed algo.n_step"
    assert settings_of(keys, file=ABLATION) == [
        ("full == same", 0, 5), ("full == same", 1, 5), ("short", 0, 1), ("short", 1, 1), ("lucky", 7, 5),
    ]  # fmt: skip
    assert settings_of(keys, "variant=lucky,short", "seed=3", file=ABLATION) == [("lucky", 3, 5), ("short", 3, 1)]
    with pytest.raises(rlrun.BadInput, match="is a sweep"):
        rlrun.train("experiment=study.yaml")


@pytest.mark.parametrize(
    ("overrides", "file", "words"),
    [
        ("algo=dqn,random algo.kappa=2", None, "algo.kappa"),
        ("seed=range(1000000000)", None, "at most"),
        ("algo.lr=interval(0,1)", None, "rlrun tune"),
        ("launcher=dask,local", None, "only one"),
        ("variant=shrot", ABLATION, "Did you mean short?"),
        ("", "sweep: [1]", "must hold lines"),
        ("", "sweep: {seed: []}", "no values"),
        ("", "sweep: {sede: range(2)}", "Did you mean seed?"),
        ("", "variants: [a, b]", "must be lines"),
        ("", "variants: {off: {algo.double: false}}", "in quotes"),
        ("", "variants: {a == b: {}}", "cannot hold"),
        ("", "variants: {a: {launcher: dask}}", "cannot vary launcher"),
        ("", "variants: {a: {algo.clip: 1}}", "algo.clip has no effect"),
    ],
)
def test_a_mistake_is_named(overrides, file, words):
    with pytest.raises(rlrun.BadInput, match=re.escape(words)):
        settings_of("seed", *overrides.split(), file=file)


def test_a_users_file_adds_a_launcher():
    Path("conf/launcher").mkdir(parents=True)
    Path("conf/launcher/lab.yaml").write_text("defaults: [slurm, _self_]\nminutes: 5\nsbatch: {account: ours}")
    library = Library()
    chosen = launchers.choose(design_of(["launcher=lab", "launcher.cpus=4"], library).launcher, library)
    assert (chosen.minutes, chosen.cpus, chosen.sbatch) == (5, 4, {"account": "ours"})
    assert launchers.choose({}, library, launchers.to_tree(chosen)) == chosen


@pytest.mark.parametrize("name", sorted(set(Library().options("experiment")) - {"zoo"}))
def test_every_shipped_experiment_passes_its_checks(name):
    library = Library()
    for task in ("CartPole-v1", "Acrobot-v1", "Pendulum-v1") * (name == "imitation"):
        rlrun.train("algo=random", f"task={task}", "steps=10", "eval.episodes=0", f"output=shown/{task}")
    for module in {"games": ("pettingzoo", "weiss_sim"), "beyond_control": ("minatar", "mujoco")}.get(name, ()):
        pytest.importorskip(module, reason=f"needs the {module.removesuffix('_sim')} extra")
    jobs = compose_jobs(design_of([f"experiment={name}"], library), library)
    assert check_jobs(Path("sweep"), Path.cwd(), jobs).jobs == len(jobs) > 0


def test_every_preset_is_scored_by_an_experiment_but_ataris():
    pytest.importorskip("pettingzoo", reason="needs the pettingzoo extra")
    names = "zoo", "beyond_control", "games", "linear"
    scored = {preset for name in names for preset, _ in settings_of("tuned seed", f"experiment={name}")}
    assert {*Library().options("tuned")} - scored == {"dqn/ALE", "ppo/ALE"}


def test_the_zoo_has_ten_seeds_of_each_of_its_presets():
    found = settings_of("tuned seed", "experiment=zoo")
    assert sorted(found) == [(preset, seed) for preset in sorted(dict(found)) for seed in range(10)]
