import numpy as np
import pytest

from rlrun.jit.product import padded_rows
from rlrun.nets import mlp
from rlrun.nets.network import Network
from rlrun.nets.parameters import Parameters
from tests.nets import naive

ROWS = 11


def worked_network(settings, inputs, outputs, value_outputs):
    """A network after one pass each way, and the gradient that it was given."""
    random, shape = np.random.default_rng(0), mlp.Mlp(settings, inputs, outputs, value_outputs)
    network = Network(shape, Parameters(shape.blocks), padded_rows(ROWS, inputs))
    network.parameters.initialize(0)
    for view in network.parameters.named.values():
        view += random.normal(0, 0.05, view.shape).astype(np.float32)
    network.inputs[:, :inputs] = random.normal(size=(ROWS, inputs))
    upstream = random.normal(size=(ROWS, outputs))
    for _ in range(2):  # Nothing of one pass may leak into the next.
        network.forward(ROWS)
        network.output_gradient[:, :outputs] = upstream
        network.backward()
    return network, upstream


@pytest.mark.parametrize("activation", ["relu", "tanh"])
@pytest.mark.parametrize("layer_norm", [False, True])
@pytest.mark.parametrize(
    ("inputs", "hidden", "outputs", "value_outputs"),
    [
        (4, [64, 64], 2, 0),
        (3, [], 7, 0),
        (19, [37, 3, 300], 20, 0),
        (5, [33, 17], 3, 1),
        (2, [9], 24, 8),
        (2, [], 4, 2),
    ],
)
def test_outputs_and_gradients_match_pytorch(torch, activation, layer_norm, inputs, hidden, outputs, value_outputs):
    network, upstream = worked_network(mlp.Settings(hidden, activation, layer_norm), inputs, outputs, value_outputs)
    weights = naive.tensors(torch, network.parameters)
    expected = naive.forward(torch, weights, network.inputs[:, :inputs].copy(), activation)
    expected.backward(torch.tensor(upstream))
    np.testing.assert_allclose(network.outputs[:, :outputs], expected.detach(), atol=5e-5)
    gradients = network.parameters.named_gradient
    for name, weight in weights.items():
        np.testing.assert_allclose(gradients[name], weight.grad, atol=1e-4 * float(weight.grad.abs().max()) + 1e-5)
    assert np.count_nonzero(network.parameters.gradient) == sum(map(np.count_nonzero, gradients.values())), "padding"


def test_gradients_match_finite_differences():
    network, upstream = worked_network(mlp.Settings([8, 8], "tanh", True), 3, 4, 2)
    for name, view in network.parameters.named.items():
        for index in np.ndindex(view.shape):
            original, losses = view[index], []
            for change in 2e-3, -2e-3:
                view[index] = original + change
                network.forward(ROWS)
                losses.append((network.outputs[:, :4] * upstream).sum())
            view[index] = original
            slope = (losses[0] - losses[1]) / 4e-3
            assert network.parameters.named_gradient[name][index] == pytest.approx(slope, rel=0.01, abs=0.005)
