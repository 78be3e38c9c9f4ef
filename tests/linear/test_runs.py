"""Whole runs, and the textbook's answers."""

import json
import re
import shutil

import numpy as np
import pytest

import rlrun
from rlrun.algos.linear.path import Path
from rlrun.cli import evaluating, tuning
from rlrun.contract import Space, Spaces
from rlrun.errors import BadInput, RunFailed
from tests.linear.support import plan
from tests.support import assert_same_run, probe


def train(words, *more):
    return rlrun.train(*words.split(), *more)


def test_on_the_cliff_q_learning_finds_the_optimum_and_sarsa_falls_less():
    book = "task=CliffWalking-v1 algo.lr=0.5 algo.gamma=1 stop.episodes=3000 eval.episodes=1 eval.every=0"
    sarsa, greedy = (train(f"algo={algo} {book} eval.max_steps=99") for algo in ("sarsa", "q_learning"))
    assert len(greedy.episodes) == 3000 and greedy.manifest["score"] == greedy.policy().value([36])[0] == -13
    assert greedy.episodes.episode_return[200:].mean() == pytest.approx(-50, abs=4)
    assert sarsa.episodes.episode_return[200:].mean() == pytest.approx(-25, abs=4)


def test_sarsa_with_tiles_solves_mountain_car_and_resumes_exactly():
    assert train("algo=sarsa task=MountainCar-v0").manifest["score"] >= -110
    words = "algo=sarsa task=MountainCar-v0 env.num_envs=3 eval.episodes=2 schedule_steps=1000"
    assert_same_run(rlrun.resume(train(words, "steps=1000").path, "steps=3000").path, train(words, "steps=3000").path)


def test_q_learning_solves_gymnasiums_taxi():
    assert train("algo=q_learning env=gym task=Taxi-v4 eval.every=0").manifest["score"] > 7


def test_actions_off_centre_stay_in_bounds_and_find_the_best():
    run = train("algo=actor_critic steps=20000 eval.episodes=1", *probe("Dial"))
    actions = np.concatenate(run.trajectories.action)
    assert actions.min() >= 2 and actions.max() <= 6
    assert run.policy().act([[0.0]]).item() == pytest.approx(3, abs=0.1)


@pytest.mark.parametrize(
    ("params", "values"),
    [("", np.arange(1, 6) / 6), ("env.params.states=19 env.params.left_reward=-1", np.arange(-9, 10) / 10)],
)
def test_the_score_of_a_walk_is_its_distance_from_the_known_values(params, values):
    run = train(
        f"algo=td task=RandomWalk algo.lr=0.05 algo.lr_end=0 algo.lam=0.5 steps=1e6 {params}",
        "record.trajectories=none",
    )
    error = np.sqrt(np.square(run.policy().value(np.arange(len(values))) - values).mean())
    assert run.manifest["score"] == run.metrics.value_error.iloc[-1] == pytest.approx(error) and error < 0.02


def test_a_mean_score_is_over_the_ends_of_episodes():
    run = train("algo=td task=RandomWalk algo.lr=0.3 algo.score=mean stop.episodes=6 record.metrics_every=1")
    assert run.manifest["score"] == pytest.approx(run.metrics.set_index("step").value_error[run.episodes.step].mean())


def test_on_bairds_counterexample_td_overflows_and_the_gradient_methods_do_not():
    with pytest.raises(RunFailed, match=r"diverged.*at step \d+") as failure:
        train("algo=td task=Baird algo.lr=0.1 algo.log_weights=true output=td")
    last = rlrun.load("td").metrics.iloc[-1]
    assert last.weight_8 > 1e50 and 0 < int(re.search(r"step (\d+)", str(failure.value))[1]) - last.step <= 100
    for algo in "tdc", "gtd2":
        run = train(f"algo={algo} task=Baird steps=20000 algo.log_weights=true")
        assert run.metrics.filter(like="weight_").abs().max(axis=None) < 20 and run.manifest["score"] < 2
        assert run.metrics.error.iloc[-1] < 0.05


def test_another_runs_policy_is_predicted_on_and_off_policy():
    train("algo=q_learning task=CliffWalking-v1 eval.episodes=0 output=teacher")
    words = "algo=td task=CliffWalking-v1 algo.policy=teacher algo.gamma=1 algo.lr=0.2"
    on, off = train(words), train(words, "algo.behavior=uniform", "steps=3e5")
    assert {*on.episodes.episode_return} == {-13} and off.episodes.episode_return.max() < -13
    assert on.manifest["score"] < 1e-6 and off.manifest["score"] < 1e-3
    assert on.policy().act([36]).tolist() == [0]
    shutil.rmtree("teacher")
    np.testing.assert_allclose(off.policy().value([36, 35, 0]), [-13, -1, -14], atol=1e-3)


def test_the_dutch_trace_learns_with_many_environments():
    run = train("algo=td task=RandomWalk algo.lam=0.9 algo.lr=0.05 env.num_envs=32 steps=5e4")
    assert run.manifest["score"] < 0.2


def test_a_task_states_its_range_under_a_sampler_too():
    assert (
        plan("algo=sarsa task=CartPole-v1", "env.params.length={uniform:[0.4,0.6]}").supplies.knowledge.low is not None
    )


def test_eval_repeats_a_value_error(capsys):
    run = train("algo=td task=RandomWalk steps=2000")
    evaluating.evaluate(run, [], True, checkpoint="last", episodes=None)
    assert json.loads(capsys.readouterr().out)["mean"] == run.value_error() == run.manifest["score"] > 0


@pytest.mark.parametrize("algo", ["sarsa", "actor_critic"])
def test_init_from_starts_at_the_other_runs_weights(algo):
    words = f"algo={algo} task=CliffWalking-v1 steps=2000 eval.episodes=0"
    parent = train(words, "output=parent")
    frozen = train(words, "init_from=parent", "algo.lr=0", *["algo.critic_lr=0"] * (algo != "sarsa"))
    assert frozen.manifest["fingerprint"] == parent.manifest["fingerprint"]
    with pytest.raises(BadInput, match="it has no values of the shape"):
        train("algo=td" if algo == "sarsa" else "algo=sarsa", "task=CliffWalking-v1", "init_from=parent")


def test_listed_legal_actions_are_read_as_a_mask_is():
    path = Path(Spaces(Space.discrete(2), Space.discrete(5)), 1, 2)
    path.allow(0, np.array([2, 1, 4, 3, 0, 0], np.uint16))
    path.allow(1, np.array([False, True, False, False, True]))
    assert path.legal.tolist() == [[False, True, False, False, True]] * 2


def test_initial_values_hold_on_any_basis():
    for words in "basis=tiles", "basis=polynomial":
        found = plan("algo=sarsa task=MountainCar-v0 algo.initial_value=7", words)
        weights = found.config.algo.learner(found.supplies).weights()["values"]
        assert (8 * weights == 7).all() if words == "basis=tiles" else (weights == [7] + [0] * 15).all()


def test_tuning_seeks_the_lowest_value_error(capsys):
    pytest.importorskip("optuna", reason="needs the tune extra")
    words = "algo=td task=RandomWalk algo.lr=0,0.01 algo.lam=0 steps=20000 launcher.jobs=1 output=study"
    tuning.start(words.split(), None, trials=6, seeds=1, fresh_seeds=1)
    printed = capsys.readouterr()
    assert "algo.lr=0 " in printed.err and "algo.lr=0.01\n" in printed.out and "value error" in printed.out
