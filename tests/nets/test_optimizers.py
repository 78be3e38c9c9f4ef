import numpy as np
import pytest

from rlrun.nets.optimizers import Optimizer, OptimizerSettings
from rlrun.nets.parameters import Block, Parameters


def optimizer_of(**settings):
    parameters = Parameters({"w": Block(3, 16, spread=1)})
    parameters.initialize(0)
    return Optimizer(OptimizerSettings(**settings), parameters, horizon=20), parameters


@pytest.mark.parametrize(
    ("ours", "name", "theirs"),
    [
        ({}, "Adam", {}),
        ({"momentum": 0.5, "square_decay": 0.9, "optimizer_eps": 0.1}, "Adam", {"betas": (0.5, 0.9), "eps": 0.1}),
        ({"optimizer": "rmsprop"}, "RMSprop", {}),
        ({"optimizer": "rmsprop", "momentum": 0.9}, "RMSprop", {"momentum": 0.9}),
        ({"optimizer": "sgd"}, "SGD", {}),
        ({"optimizer": "sgd", "momentum": 0.9}, "SGD", {"momentum": 0.9}),
    ],
)
def test_clipped_and_scheduled_steps_match_pytorch(torch, ours, name, theirs):
    optimizer, parameters = optimizer_of(lr=0.1, lr_end=0.01, max_grad_norm=7, **ours)
    weight = torch.tensor(parameters.values, requires_grad=True)
    twin, random = getattr(torch.optim, name)([weight], lr=0.1, **theirs), np.random.default_rng(0)
    for step in range(30):
        parameters.gradient[:] = random.normal(size=48)  # About half are longer than 7.
        weight.grad = torch.tensor(parameters.gradient)
        twin.param_groups[0]["lr"] = float(np.interp(step, [0, 20], [0.1, 0.01]))
        assert optimizer.step(step) == pytest.approx(float(torch.nn.utils.clip_grad_norm_([weight], 7)), rel=1e-5)
        twin.step()
    np.testing.assert_allclose(parameters.values, weight.detach(), atol=2e-5)


def test_a_gradient_that_is_not_finite_changes_nothing():
    optimizer, parameters = optimizer_of()
    before, parameters.gradient[5] = parameters.values.copy(), np.nan
    assert np.isnan(optimizer.step(0))
    np.testing.assert_array_equal(parameters.values, before)


def test_idle_moments_reach_zero_without_turning_denormal():
    optimizer, parameters = optimizer_of()
    parameters.gradient[:] = 1
    for step in range(1200):
        optimizer.step(step)
        parameters.gradient[:] = 0
        assert not 0 < abs(optimizer.rule.first[0]) < np.finfo(np.float32).tiny
    assert not optimizer.rule.first.any()
