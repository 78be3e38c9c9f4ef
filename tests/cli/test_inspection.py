"""check, verify and videos, and a task that has changed."""

import re
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import rlrun
from tests.envs.test_users_environments import own_import_path, task  # noqa: F401
from tests.support import QUICK, cli, probe

BRIEF = "algo=random", "steps=30", "eval.episodes=2"


@pytest.mark.parametrize(
    ("chosen", "words"),
    [
        (probe("Unseeded", "gym"), "ignores its seed"),
        ((*probe("Unlucky", "gym"), "env.params.fault=kill"), "ended its worker, with SIGKILL"),
        ((*probe("Unlucky", "gym"), "env.params.fault=hang", "env.timeout=0.3"), "hung.*time.sleep"),
        ({}, "obs is of type float64, but its space is of float32"),
        ({"obs": "[0]"}, r"obs has the shape \[1, 1\]"),
        ({"obs": "0, 0"}, "does not fit"),
        ({"step": "return np.zeros(1), 0, False, {}"}, "expected 5, got 4"),
    ],
)
def test_check_finds_in_a_gymnasium_environment(chosen, words):
    said = cli("check", *(task(**chosen) if isinstance(chosen, dict) else chosen), status=1).stdout
    assert re.search(f"(?s)Problem: .*{words}", said)


def test_check_passes_a_sound_one_writes_nothing_and_takes_no_learner():
    said = cli("check", "env=gym", "task=Taxi-v4").stdout
    assert "6 choices, with masks" in said and "steps/s" in said and not list(Path().iterdir())
    assert "learns nothing" in cli("check", "algo.lr=1", status=2).stderr


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (
            {"reward": "1 + (self.t == 4)"},
            "step 7 (environment 0, episode 0, t = 3): the reward was 1.0 and is now 2.0",
        ),
        ({"obs": "self.t == 2"}, "step 5 (environment 0, episode 0, t = 2): obs[0] was 0.0 and is now 1.0"),
        ({"obs": "self.t == 5"}, "step 9 (environment 0, episode 0, t = 4): final_obs[0] was 0.0 and is now 1.0"),
        ({"length": 3}, "t = 2): terminated was False and is now True"),
        ({"step": "assert self.t < 2"}, "t = 1): the environment raised AssertionError"),
    ],
)
def test_verify_names_the_first_step_that_differs(change, words):
    run = rlrun.train(*task(), *BRIEF, "env.num_envs=2")
    task(**change)
    assert words in str(run.verify().difference)


def test_verify_from_the_command_line():
    rlrun.train(*QUICK, "steps=500", "env.num_envs=4", "output=run")
    assert "All 500 recorded steps" in cli("verify", "run").stdout
    assert "step 5 (environment 0" in cli("verify", "run", "env.params.gravity=9", status=1).stdout
    rlrun.train(*probe("Unseeded", "gym"), *BRIEF, "output=unseeded")
    assert "cannot be replayed" in cli("verify", "unseeded", status=2).stderr
    with pytest.raises(rlrun.BadInput, match="no trajectories"):
        rlrun.train(*BRIEF, "record.trajectories=none").verify()


def test_continuous_actions_and_spaced_episodes_verify(monkeypatch):
    monkeypatch.setattr("rlrun.training.plan.AUTO_TRAJECTORY_BYTES", 50_000)
    run = rlrun.train("task=Pendulum-v1", *BRIEF, "steps=3000", "env.num_envs=3")
    verdict = run.verify()
    assert verdict.difference is None and 0 < verdict.steps == len(run.trajectories) < 3000


def test_a_checkpoint_says_how_the_spaces_have_changed():
    run = rlrun.train(*task(), *BRIEF)
    task(space="gymnasium.spaces.Box(0, 1, (1, 1))")
    for use in run.evaluate, run.verify, lambda: rlrun.resume(run.path, "steps=99"):
        with pytest.raises(rlrun.BadInput, match=r"the shape of obs was \[1\] and is \[1, 1\]"):
            use()


@pytest.mark.parametrize("chosen", ["task=Catch", "env=gym task=rlrun/Catch-v0"])
def test_a_gif_shows_every_state_of_the_episodes_that_are_scored(chosen):
    rlrun.train(*chosen.split(), *BRIEF, "output=run")
    cli("eval", "run", "--video", "a é.gif", "--episodes", 2)
    with Image.open("a é.gif") as film:
        assert film.n_frames == 20
    assert sorted(path.name for path in Path().iterdir()) == ["a é.gif", "run"]


@pytest.mark.parametrize("name", ["a.mp4", "a.webm"])
def test_a_video_of_gymnasiums_own_rendering(name):
    av = pytest.importorskip("av", reason="needs the video extra")
    pytest.importorskip("minatar", reason="needs the minatar extra")
    run = rlrun.train("task=MinAtar/Breakout-v1", *BRIEF)
    run.evaluate(video=name)
    with av.open(name) as film:
        frames = [frame.to_ndarray(format="rgb24") for frame in film.decode(video=0)]
    assert (
        len(frames) == run.evals.episode_length[0] + 1 and frames[0].shape == (260, 260, 3) and np.std(frames[0]) > 20
    )


def test_what_cannot_be_filmed_is_refused_and_leaves_no_file():
    run = rlrun.train(*probe("Chain"), *BRIEF, "output=run")
    for name, words in ("a.gif", "draws no picture"), ("a.avi", "must end in"), ("no/a.gif", "folder that exists"):
        with pytest.raises(rlrun.BadInput, match=words):
            run.evaluate(video=name)
    assert [path.name for path in Path().iterdir()] == ["run"]
