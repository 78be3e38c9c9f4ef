"""Whole streams of transitions, against slow and obvious forms of the same methods, and against known values."""

import numpy as np
import pytest

from rlrun.jit import load_state, saved_state
from rlrun.linear.names import ALGORITHMS, CONTROL, PREDICTION
from tests.linear.support import FORCED, POWERS, SMALL, learned, parts, play
from tests.linear.tasks import powers

DISCRETE = [name for name in ALGORITHMS if name != "cacla"]
CLIFF = "task=CliffWalking-v1 env.num_envs=3 env.max_steps=150 algo.gamma=0.9 algo.lr=0.2 algo.epsilon=0.3"
WALK = SMALL, POWERS, "algo.gamma=0.9 env.max_steps=7"
STATES = powers([-1, 0, 1])


def textbook_traces(steps, shape, features, lr, decay, trace, watkins=False):
    """Sutton and Barto's SARSA(λ) and true online SARSA(λ), with a trace for each environment."""
    weights, traces, drifts = np.zeros(shape), {}, {}
    for step in steps:
        x = np.outer(np.eye(shape[0])[step.action], features(step.obs))
        z = decay * (np.zeros(shape) if step.first else traces[step.env])
        q, following = (weights * x).sum(), weights @ features(step.next)
        taken = following[step.next_action]
        error = step.reward + 0.9 * (not step.terminated) * (following.max() if watkins else taken) - q
        drift = drifts.get(step.env, 0) if trace == "dutch" else 0
        forms = {"accumulating": z + x, "dutch": z + (1 - lr * (z * x).sum()) * x}
        z = forms.get(trace, np.where(abs(z) > abs(x), z, x))
        weights += lr * (error + drift) * z - lr * drift * x
        traces[step.env] = z * (not watkins or taken == following.max())
        drifts[step.env] = (weights @ features(step.next))[step.next_action] - taken  # Q - Q_old, by its own update.
    return weights


@pytest.mark.parametrize("trace", ["accumulating", "replacing", "dutch"])
@pytest.mark.parametrize("algo", ["sarsa", "q_learning"])
def test_each_environment_keeps_its_own_trace(algo, trace):
    method = f"algo={algo} algo.lam=0.6 algo.trace={trace}"
    if algo == "sarsa":  # Ties in a table would let the last bit decide where Watkins's trace is cut.
        weights, steps = learned(500, CLIFF, method)
        expected = textbook_traces(steps, (4, 48), np.eye(48).__getitem__, 0.2, 0.54, trace)
        np.testing.assert_allclose(weights, expected, atol=1e-3)  # Sparse traces are dropped below 1e-6.
    weights, steps = learned(100, *WALK, method, "env.num_envs=3 algo.lr=0.3 algo.epsilon=0.5")
    np.testing.assert_allclose(weights, textbook_traces(steps, (2, 3), powers, 0.1, 0.54, trace, algo != "sarsa"))


def test_a_sparse_trace_lists_only_what_has_not_faded():
    lane = parts("algo=sarsa task=CliffWalking-v1 algo.epsilon=1 algo.gamma=0.5 algo.lam=0.5")
    assert not any(step.ends for step in play(lane, 300))
    traces = lane.learner.rule.td.traces
    assert 4 < traces.counts[0] == np.count_nonzero(traces.places) <= 10 + 8  # 0.25 ** 10 is below 1e-6.


def test_dutch_traces_are_the_online_lambda_return_algorithm():
    weights, steps = learned(12, SMALL, POWERS, "algo=td algo.lam=0.7 algo.lr=0.6 algo.gamma=0.9 algo.policy=[0.8,0.2]")
    assert not any(step.ends for step in steps[:-1]) and any(step.reward for step in steps)
    ends = [np.zeros(3)]
    for horizon in range(1, len(steps) + 1):
        values = [(not s.terminated) * ends[t] @ powers(s.next) for t, s in enumerate(steps[:horizon])]
        returns = [values[-1]]
        for t in reversed(range(horizon)):
            returns.insert(0, steps[t].reward + 0.9 * (0.3 * values[t] + 0.7 * returns[0]))
        redone = np.zeros(3)
        for step, total in zip(steps[:horizon], returns, strict=False):
            redone = redone + 0.2 * (total - redone @ powers(step.obs)) * powers(step.obs)
        ends.append(redone)
    np.testing.assert_allclose(weights[0], ends[-1])


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("algo=q_sigma algo.n_step=1 algo.sigma=1", "algo=sarsa"),
        ("algo=q_sigma algo.n_step=1 algo.sigma=0", "algo=expected_sarsa"),
        ("algo=sarsa algo.lam=1e-12 algo.trace=replacing", "algo=sarsa"),
        ("algo=sarsa algo.lam=1e-12 algo.trace=accumulating", "algo=sarsa"),
        ("algo=sarsa algo.lam=1e-12", "algo=sarsa"),
        ("algo=pal algo.gap=0", "algo=q_learning"),
        ("algo=greedy_gq algo.correction_lr=0", "algo=q_learning"),
        ("algo=tdc algo.correction_lr=0 algo.lr=0.1", "algo=td algo.lr=0.1"),
    ],
)
def test_reductions(first, second):
    ours, theirs = (learned(300, *WALK, words)[0] for words in (first, second))
    assert ours.any()
    np.testing.assert_allclose(ours, theirs, rtol=1e-8)


def test_true_online_td_1_is_monte_carlo_at_each_episodes_end():
    ours, theirs = (
        learned(30, SMALL, POWERS, "env.params.kind=chain algo.lr=0.5", words)[0]
        for words in ("algo=td algo.lam=1", "algo=mc")
    )
    np.testing.assert_allclose(ours, theirs)


@pytest.mark.parametrize(
    ("algo", "basis"), [*((algo, POWERS) for algo in ("lstd", "recursive_lstd", "ilstd", "lspe")), ("lstd", "")]
)
def test_least_squares_match_a_direct_solve_off_policy(algo, basis):
    own = "algo.coordinates=300 algo.lr=0.5" if algo == "ilstd" else "algo.regularization=0.01"
    policies = "algo.policy=[0.4,0.6] algo.behavior=uniform algo.lam=0.5 env.num_envs=2"
    weights, steps = learned(1500, SMALL, basis, "algo.gamma=0.9 env.max_steps=7", f"algo={algo}", own, policies)
    features = powers if basis else lambda obs: np.eye(3)[obs + 1]
    matrix, vector, traces = np.eye(3) * 0.01 * ("lstd" in algo.split("_")), np.zeros(3), {}
    for step in steps:
        x, following = features(step.obs), features(step.next) * 0.9 * (not step.terminated)
        z = traces[step.env] = (0.8, 1.2)[step.action] * (0.45 * (0 if step.first else traces[step.env]) + x)
        matrix, vector = matrix + np.outer(z, x - following), vector + z * step.reward
    # These two iterate toward the solution, which moves with each step.
    np.testing.assert_allclose(
        weights[0], np.linalg.solve(matrix, vector), atol=0.01 if algo in ("ilstd", "lspe") else 1e-8
    )


def quickly(algo):
    own = {"gtd2": "algo.lr=0.3 algo.correction_lr=0.9", "lstd": "", "recursive_lstd": ""}
    own["greedy_gq"] = own["gtd2"]
    usual = "algo.lr=0.5" if algo in CONTROL + PREDICTION else "algo.critic_lr=0.5"
    return f"algo={algo} algo.gamma=0.9 {own.get(algo, usual)}"


@pytest.mark.parametrize("algo", DISCRETE)
def test_a_time_limit_is_not_an_ending(algo):
    weights, _ = learned(8000, SMALL, POWERS, quickly(algo), "env.params.kind=endless env.max_steps=5")
    assert (weights @ STATES[0]).max() == pytest.approx(10, abs=0.05)


@pytest.mark.parametrize("algo", DISCRETE)
def test_masks_bind_actions_and_targets(algo):
    weights, steps = learned(8000, FORCED, POWERS, quickly(algo))
    assert {(step.obs, step.action) for step in steps} == {(-1, 0), (-1, 1), (0, 1)}
    assert (weights @ STATES[0]).max() == pytest.approx(-0.9, abs=0.02)


@pytest.mark.parametrize("words", ["algo.n_step=1", "algo.n_step=3 algo.sigma=0", "algo.n_step=5", "algo.longest=2"])
def test_returns_stop_at_an_ending(words):
    algo = "algo=mc" if "longest" in words else "algo=q_sigma algo.epsilon=1"
    weights, _ = learned(
        1800, SMALL, POWERS, algo, words, "env.params.kind=chain algo.gamma=0.5 algo.lr=1 env.num_envs=2"
    )
    np.testing.assert_allclose(weights @ STATES.T, np.resize([3, 4, 4], (len(weights), 3)), atol=1e-3)


def test_greedy_behaviour_breaks_ties_at_random():
    _, steps = learned(1000, *WALK, "algo=sarsa algo.exploration=greedy algo.lr=0")
    assert np.mean([step.action for step in steps]) == pytest.approx(0.5, abs=0.06)


@pytest.mark.parametrize("algo", DISCRETE)
def test_saved_state_is_all_that_learning_depends_on(algo):
    own = {"mc": "", "gtd2": "", "tdc": "", "reinforce": "", "q_sigma": "", "greedy_gq": "", "pal": ""}
    words = *WALK, f"algo={algo} env.num_envs=3", own.get(algo, "algo.lam=0.8")
    whole, resumed = parts(*words), parts(*words)
    play(whole, 45)
    load_state(vars(resumed), saved_state(vars(whole)))
    for lane in whole, resumed:
        play(lane, 20, start=False)
    np.testing.assert_equal(resumed.learner.weights(), whole.learner.weights())
    np.testing.assert_equal(resumed.learner.metrics(), whole.learner.metrics())
