import pytest

import rlrun
from tests.support import PROBES, QUICK, probe


def scripted(name):
    return "algo=scripted", f"algo.function={PROBES}:{name}", "steps=100", "eval.episodes=5"


def test_a_rule_is_scored_on_the_same_episodes_as_a_learner(pool):
    rule = rlrun.train(f"env={pool}", *scripted("lean"))
    learner = rlrun.train(f"env={pool}", *QUICK, "steps=100", "eval.episodes=5")
    assert (rule.manifest["score"], rule.manifest["exact"]) == (500, True)
    assert rule.evals.episode_seed.tolist() == learner.evals.episode_seed.tolist()
    assert rule.policy().act([[0, 0, 0.1, 0], [0, 0, -0.1, 0]]).tolist() == [1, 0]


def test_a_rule_can_ask_for_the_mask_the_time_and_a_stream(pool):
    run = rlrun.train(*probe("Forced", pool), *scripted("any_legal"))
    assert (run.manifest["score"], run.manifest["exact"]) == (-1, True)
    assert set(run.trajectories.query("t == 0").action) == {0, 1, 2}


@pytest.mark.parametrize(("task", "words"), [("Forced", "not legal"), ("Chain", "0 to 1")])
def test_a_rules_bad_action_never_reaches_the_task(task, words):
    with pytest.raises(rlrun.RunFailed, match=words):
        rlrun.train(*probe(task), *scripted("always_two"))


def test_a_rule_with_randomness_of_its_own_is_not_exact():
    assert not rlrun.train(*scripted("unseeded")).manifest["exact"]


def test_random_scores_what_it_does_in_gymnasium(pool):
    run = rlrun.train(f"env={pool}", "algo=random", "steps=1", "eval.episodes=1000")
    assert run.manifest["score"] == pytest.approx(22.2, abs=1.3)
    with pytest.raises(TypeError, match="no values"):
        run.policy().value([[0, 0, 0, 0]])
