"""Single updates, worked by hand: x = (1, 2), x' = (1, -1), R = 1, γ = 0.5 and α = 0.1.

With the weights below, Q(S) = (2, -2) and Q(S') = (0.5, 1). The first row alone is v: v(S) = 2 and v(S') = 0.5.
"""

import math

import numpy as np
import pytest

from rlrun.jit import kernel
from tests.linear.support import parts
from tests.support import probe

X, NEXT, WEIGHTS = np.array([1.0, 2.0]), np.array([1.0, -1.0]), np.array([[1, 0.5], [0, -1]])
LINE = "basis=polynomial basis.order=1 algo.gamma=0.5"  # Its largest x · x is 2, so rates of 0.2 are steps of 0.1.


@kernel
def explore(chooser, row):
    chooser.explore(row)


def posed(words, task=("task=RandomWalk",), following=NEXT, action=0, ratio=1.0, weights=WEIGHTS):
    learner = parts(*task, LINE, words).learner
    path, values = learner.path, learner.rule.values.weights
    path.advance(0)
    learner.sensor.features.values[:2], values[:] = (X, following), weights[: len(values)]
    path.reward[0], path.action[0], path.ratio[0], path.discount, path.lr, path.rate = 1, action, ratio, 0.5, 0.1, 0.2
    if learner.chooser.looks_ahead:
        explore(learner.chooser, 1)
        path.action[1] = 0
    return learner


def change(learner):
    learner.rule.learn()
    values = learner.weights()["values"]
    return values - WEIGHTS[: len(values)]


@pytest.mark.parametrize(
    ("words", "target"),
    [
        ("algo=sarsa", 0.5),
        ("algo=q_learning", 1),
        ("algo=expected_sarsa algo.epsilon=0.2", 0.1 * 0.5 + 0.9 * 1),
        ("algo=expected_sarsa algo.exploration=greedy", 1),
        ("algo=expected_sarsa algo.exploration=softmax algo.temperature=0.5", (0.5 + math.e) / (1 + math.e)),
        ("algo=q_sigma algo.epsilon=0.2 algo.n_step=1 algo.sigma=0.25", 0.25 * 0.5 + 0.75 * 0.95),
    ],
)
def test_control_moves_the_action_taken_toward_its_target(words, target):
    np.testing.assert_allclose(change(posed(words)), [0.1 * (1 + 0.5 * target - 2) * X, [0, 0]], atol=1e-14)


def test_q_sigma_backs_up_through_two_steps():
    learner = posed("algo=q_sigma algo.epsilon=0.2 algo.n_step=2 algo.sigma=0.25")
    assert not change(learner).any()
    path = learner.path
    path.advance(0)
    learner.sensor.features.values[2], path.reward[1] = (2, 0), 3  # Q(S'') = (2, 0), whose mean is 1.8.
    explore(learner.chooser, 2)
    path.action[2] = 1
    later = 3 + 0.5 * (0.25 * 0 + 0.75 * 1.8)
    total = 1 + 0.5 * (0.25 * later + 0.75 * (0.9 * 1 + 0.1 * later))
    np.testing.assert_allclose(change(learner)[0], 0.1 * (total - 2) * X)


def test_pal_takes_off_the_smaller_shortfall():
    """Action 1 falls short by 4 in S, and by 1 or by 7 in S', where the best is worth 1 or 3."""
    np.testing.assert_allclose(change(posed("algo=pal", following=(1, 0), action=1))[1], 0.1 * (3.5 - 0.5 * 1) * X)
    np.testing.assert_allclose(change(posed("algo=pal", following=(1, 4), action=1))[1], 0.1 * (4.5 - 0.5 * 4) * X)


@pytest.mark.parametrize(
    ("algo", "ratio", "error", "expected"),
    [
        ("greedy_gq", 1, -0.5, [0.1 * -0.5 * X, -0.1 * 0.5 * 0.5 * NEXT]),
        ("gtd2", 2, -0.75, [0.1 * 2 * 0.5 * (X - 0.5 * NEXT)]),
        ("tdc", 2, -0.75, [0.1 * 2 * (-0.75 * X - 0.5 * 0.5 * NEXT)]),
    ],
)
def test_gradient_corrections(algo, ratio, error, expected):
    learner = posed(f"algo={algo} algo.correction_lr=0.6", ratio=ratio)
    second = learner.rule.expected_errors.weights
    second[0] = 0.5, 0  # So v · x = 0.5.
    np.testing.assert_allclose(change(learner), expected)
    np.testing.assert_allclose(second[0], [0.5, 0] + 0.3 * ratio * (error - 0.5) * X)


@pytest.mark.parametrize(("algo", "error"), [("td", 2 * (1.25 - 2)), ("mc", 2 * 1.25 - 2)])
def test_prediction_weighs_by_the_importance_ratio(algo, error):
    learner = posed(f"algo={algo}", ratio=2)
    learner.path.ends = True
    np.testing.assert_allclose(change(learner), [0.1 * error * X])


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("algo=lstd algo.regularization=1", X / 6.5),  # 1 + (x − γ x') · x = 6.5
        ("algo=recursive_lstd algo.regularization=1", X / 6.5),
        ("algo=lspe algo.regularization=1", 0.2 * X / 6),  # 1 + x · x = 6
        ("algo=ilstd", [0, 0.2 * 2]),
    ],
)
def test_least_squares_from_zero(words, expected):
    learner = posed(words, weights=0 * WEIGHTS)
    learner.rule.learn()
    np.testing.assert_allclose(learner.weights()["values"], [expected])


@pytest.mark.parametrize(
    ("words", "step", "error"),
    [
        ("algo=actor_critic", 0.1 * -0.75, -0.75),
        ("algo=reinforce", 0.1 * -0.75, -0.75),
        ("algo=reinforce algo.baseline=false", 0.1 * 1.25, -0.75),
        ("algo=nac algo.advantage_lr=0.6", 0.2 * 0.3 * -0.75, -0.75),
        # The critic first moves Q(S, 0) to 2 − 0.75 × 0.2 × 5 = 1.25, which is 1.625 above the mean.
        ("algo=actor_critic algo.critic=q", 0.1 * 1.625, -0.75),
    ],
)
def test_policy_gradients_from_a_uniform_softmax(words, step, error):
    learner = posed(f"{words} algo.critic_lr=0.4")
    learner.path.ends = True
    np.testing.assert_allclose(change(learner)[0], 0.2 * error * X)
    np.testing.assert_allclose(learner.weights()["preferences"], np.outer([0.5, -0.5], step * X))


def test_the_natural_actor_keeps_moving_along_its_fit():
    learner = posed("algo=nac algo.advantage_lr=0.6 algo.critic_lr=0")
    policy, fit = np.zeros((2, 2)), np.zeros((2, 2))
    for _ in range(5):
        chances = np.exp(policy @ X) / np.exp(policy @ X).sum()
        gradient = np.outer([1, 0] - chances, X)
        fit += 0.3 * (-0.75 - (fit * gradient).sum()) * gradient
        policy += 0.2 * fit
        learner.rule.learn()
    np.testing.assert_allclose(learner.weights()["preferences"], policy)


@pytest.mark.parametrize(("reward", "moved"), [(1, 0), (3, 0.1 * 0.5)])
def test_cacla_moves_only_toward_a_good_surprise(reward, moved):
    learner = posed("algo=cacla", probe("Dial"))
    learner.path.controls[0], learner.path.reward[0] = 0.5, reward
    learner.rule.learn()
    np.testing.assert_allclose(learner.weights()["preferences"], [moved * X, [0, 0]])


def gaussian(outputs, action):
    deviation = 0.5 * math.exp(2 * math.tanh(outputs[1] / 2))
    return -0.5 * ((action - outputs[0]) / deviation) ** 2 - math.log(deviation * math.sqrt(2 * math.pi))


def beta(outputs, action):
    (a, b), share = 1 + np.log1p(np.exp(outputs)), (action + 1) / 2
    scale = math.lgamma(a + b) - math.lgamma(a) - math.lgamma(b) - math.log(2)
    return (a - 1) * math.log(share) + (b - 1) * math.log(1 - share) + scale


@pytest.mark.parametrize("density", [gaussian, beta])
def test_continuous_policies_draw_from_and_differentiate_their_densities(density):
    learner = posed(f"algo=actor_critic algo.distribution={density.__name__}", probe("Dial"))
    policy, controls, outputs = learner.chooser, learner.path.controls, np.array([0.4, -1.3])
    policy.preferences.weights[:, 0], controls[0] = outputs, 0.3
    policy.differentiate(0)
    slopes = [(density(outputs + nudge, 0.3) - density(outputs - nudge, 0.3)) / 2e-6 for nudge in 1e-6 * np.eye(2)]
    np.testing.assert_allclose(policy.slopes, slopes, rtol=1e-6)

    draw = type(policy).explore.bind(policy, 0)
    drawn = np.array([draw() or controls[0, 0] for _ in range(40_000)])
    places = np.linspace(-1, 1, 2001)[1:-1]
    below = np.cumsum([math.exp(density(outputs, place)) for place in places]) * 0.001
    assert abs(np.searchsorted(np.sort(drawn), places) / len(drawn) - below).max() < 0.01
