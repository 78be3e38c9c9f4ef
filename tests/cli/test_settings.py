import re
import shutil
from pathlib import Path

import pytest

import rlrun
from docs.write_settings import page
from tests.support import PROBES, ROOT, cli, config_of, probe

REFUSED = {
    "steps=1.5": "steps must be a whole number",
    "steps=0": "steps must be",
    "steps=true": "steps must be",
    "steps=": "steps= needs a value",
    "steps": "KEY=VALUE",
    "~steps": "cannot be deleted",
    "algo.lr=nan": "algo.lr must be a number",
    "algo.lr=0,001": "decimal comma",
    "steps=1,000": "thousands",
    "algo.gamma=1.5": "at most 1",
    "seed=0,1": "Add -m",
    "+stesp=3": "Did you mean steps?",
    "algo.gama=1": "Did you mean algo.gamma?",
    "lr=1": "Did you mean algo.lr or reward.lr?",
    "eval=3": "eval.episodes",
    "algo=dqm": "Did you mean dqn?",
    "algo.name=nope": "algo=nope",
    "task=cartpole-v0": "Did you mean CartPole-v1?",
    "task=Taxi-v4": "env=gym",
    f"task={PROBES}:GymSpaces": "env=gym",
    f"env=gym task={PROBES}:Chain": "env=batched",
    f"env=gym task={PROBES}:GymChian": "Did you mean GymChain?",
    f"env=gym task={PROBES}:lean": "could not be made",
    f"env=gym task={PROBES}:GymSpaces env.params.obs=text": "observation space",
    "env=gym task=missing.py:Env": "no file",
    "env=gym task=Acrobat-v1": "Did you mean Acrobot-v1?",
    "env=gym env.params.colour=red": "env.params.colour",
    "env.params.gravty=1": "Did you mean env.params.gravity?",
    "env.params.length=0": "env.params.length must be",
    "env.params=3": "env.params must be",
    "task=Pendulum-v1": "algo=dqn cannot take the continuous actions",
    "algo.quantiles=3": "algo.quantiles has no effect with algo=dqn",
    "algo=random replay=prioritized": "replay has no effect with algo=random",
    "algo=random net.hidden=[3]": "net.hidden has no effect",
    "replay=uniform replay.alpha=1": "replay=prioritized",
    "algo.optimizer=sgd algo.square_decay=0.9": "only if algo.optimizer",
    f"algo=sac env=gym task={PROBES}:GymSpaces env.params.action=open": "finite bounds",
    "algo=a2c algo.epochs=2": "algo.epochs has no effect",
    "env=gym task=~nobody-here/a.py:B": "no file",
    "algo=ppo algo.noise=3": "only on continuous",
    "trainer=async": "takes algo=a2c or nstep_q, not dqn",
    "trainer=threaded algo=ppo": "trainer=threaded takes algo=dqn",
    "trainer.workers=2": "It belongs to trainer=async",
    "algo=a2c trainer=async trainer.workers=9": "Raise env.num_envs",
    "eval.env=gym env.params.length=1": "With eval.env=gym",
    "eval.env=gim": "Did you mean gym?",
    "algo=scripted": "algo.function",
    "net.hidden=64": "net.hidden must be a list",
    "net.hidden=[64,0]": "net.hidden must be a list",
    "net.hidden=[64": "Hydra's grammar",
    "net.activation=gelu": "relu or tanh",
    "stop.score=1 eval.every=0": "stop.score",
    "algo.lr=${nothing}": "cannot be resolved",
    "experiment=nope.yaml": "no such file",
    "tuned=nope": "tuned=nope",
    "replay.capacity=1e13": "Lower replay.capacity",
    "net.hidden=[1e6,1e6]": "Lower net.hidden",
    "env.num_envs=1e12": "env.num_envs must be",
}


@pytest.mark.parametrize("overrides", REFUSED)
def test_bad_input_is_refused_in_a_line_with_nothing_written(overrides):
    with pytest.raises(rlrun.BadInput, match=re.escape(REFUSED[overrides])) as refusal:
        rlrun.train(*re.split(r" (?=[\w.]+=)", overrides))
    assert "\n" not in str(refusal.value) and not list(Path().iterdir())


def test_checkpoints_that_cannot_fit_on_the_disk_are_refused(monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: shutil._ntuple_diskusage(10**9, 0, 10**8))
    with pytest.raises(rlrun.BadInput, match=r"of disk.*replay\.capacity"):
        rlrun.train("replay.capacity=1e7", "steps=1e7")
    assert not list(Path().iterdir())
    last = rlrun.train("replay.capacity=1e7", "steps=100").path / "checkpoints/last.npz"
    assert last.stat().st_size < 10**6, "only the rows in use are saved"


def test_bfloat16_is_refused_on_a_cpu_without_it():
    errors = cli("train", "net.precision=bfloat16", status=2, NUMBA_CPU_NAME="haswell").stderr
    assert "AVX-512 BF16" in errors and not list(Path().iterdir())


def test_an_occupied_output_is_left_alone():
    Path("mine").mkdir()
    Path("mine/notes").touch()
    for output in "mine", "mine/notes", "mine/notes/below":
        with pytest.raises(rlrun.BadInput, match="output="):
            rlrun.train(f"output={output}")
    assert sorted(map(str, Path().rglob("*"))) == ["mine", "mine/notes"]


def test_numbers_mean_what_they_say():
    config = config_of("steps=1e5", "replay.capacity=1_000_000", "+algo.lr=1", "algo.lr_end=${algo.gamma}", "seed='7'")
    assert (config.run.steps, config.replay.capacity, config.run.seed) == (100_000, 10**6, 7)
    assert (config.algo.lr, config.algo.lr_end) == (1.0, config.algo.gamma)


def write(name, text, encoding="utf-8"):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(text.encode(encoding))


def test_later_layers_win_and_a_presets_irrelevant_keys_are_dropped():
    write("conf/config.yaml", "belongs: to another program")
    write("conf/algo/dqn.yaml", "gamma: 0.1\nlr: 0.1\ntau: 0.1\nepsilon: 0.1")
    write(
        "conf/tuned/dqn/Acrobot-v1.yaml",
        "algo: {lr: 0.2, tau: 0.2, epsilon: 0.2}\nreplay: {name: prioritized, alpha: 0.2}",
    )
    write("experiments/mine.yaml", "task: Acrobot-v1\nalgo: {tau: 0.3, epsilon: 0.3}")
    config = config_of("algo.epsilon=0.4", "experiment=mine")
    assert (config.algo.gamma, config.algo.lr, config.algo.tau, config.algo.epsilon) == (0.1, 0.2, 0.3, 0.4)
    assert config.replay.alpha == 0.2
    assert config_of("experiment=mine", "replay=uniform").names["replay"] == "uniform"
    assert config_of("experiment=mine", "tuned=none").algo.lr == 0.1


def test_a_users_files_add_options_to_any_group():
    write("conf/algo/patient.yaml", "defaults: [qrdqn, _self_]\ngamma: 0.999")
    write("conf/task/moon.yaml", "task: Acrobot-v1\nenv: {params: {gravity: 1.6}}")
    write("extra/net/deep.yaml", "defaults: [mlp, _self_]\nhidden: [8, 8, 8]")
    config = config_of("algo=patient", "task=moon")
    assert (config.names["algo"], config.algo.gamma, config.run.task) == ("qrdqn", 0.999, "Acrobot-v1")
    assert config.env.params == {"gravity": 1.6}
    assert "- 8\n  - 8\n  - 8" in cli("train", "--config-dir", "extra", "net=deep", "--cfg", "job").stdout
    assert not Path("outputs").exists()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_an_experiment_reads_the_same_however_it_was_saved(encoding):
    write("été/base.yaml", "algo.lr: 1e-3\r\n", encoding)
    lines = "# @package _global_", "defaults:", "  - base", "  - override /algo: qrdqn", "steps: '2e3'", "output: é"
    write("été/a=b.yml", "\r\n".join(lines), encoding)
    config = config_of("experiment=été/a=b.yml")
    assert (config.names["algo"], config.algo.lr, config.run.steps, config.run.output) == ("qrdqn", 0.001, 2000, "é")


@pytest.mark.parametrize(("encoding", "top"), [("utf-8-sig", ""), ("utf-16", ""), ("utf-8", "---\r\n# Réglé\r\n")])
def test_an_option_in_conf_keeps_its_package_however_it_was_saved(encoding, top):
    lines = "# @package _global_", "steps: '2e3'", "algo: {name: qrdqn, lr: 1e-3}"
    write("conf/algo/mine.yaml", top + "\r\n".join(lines), encoding)
    config = config_of("algo=mine")
    assert (config.names["algo"], config.algo.lr, config.run.steps) == ("qrdqn", 0.001, 2000)


@pytest.mark.parametrize(
    ("text", "encoding", "words"),
    [
        ("variant: été", "cp1252", "not plain text in UTF-8"),
        ("steps:\xa05\nseed: 1", "utf-8", "at line 2, column 5. It has a no-break space"),
        ("algo:\n\tlr: 1", "utf-8", r"'\\t'.* at line 2"),
    ],
)
def test_a_file_that_was_saved_wrongly_is_refused_with_the_cause(text, encoding, words):
    write("mine.yaml", text, encoding)
    with pytest.raises(rlrun.BadInput, match=rf"mine\.yaml .*{words}"):
        config_of("experiment=mine.yaml")


def test_paths_need_no_quoting():
    write("mes tâches/a=b, c.py", PROBES.read_text())
    cli(
        "train",
        "env=gym",
        "algo=random",
        "steps=9",
        "task=mes tâches/a=b, c.py:GymChain",
        "output=résultats (1)/seed=3",
    )
    run = rlrun.load("résultats (1)/seed=3")
    assert run.manifest["score"] == 7 and "seed" not in run.episodes


def test_a_runs_config_is_an_experiment_that_repeats_it():
    run = rlrun.train(*probe("Chain"), "env.params.offset=2", "steps=1200")
    again = rlrun.train(f"experiment={run.path}/config.yaml", "output=again")
    assert again.manifest["fingerprint"] == run.manifest["fingerprint"]


def test_the_settings_page_matches_the_code():
    assert (ROOT / "docs/settings.md").read_text("utf-8") == page(), "run python docs/write_settings.py"
