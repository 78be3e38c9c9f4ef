import numpy as np
import pytest

from rlrun.jit.product import padded_rows
from rlrun.jit.team import Team
from rlrun.nets import mlp
from rlrun.nets.network import Feed, Network
from rlrun.nets.parameters import Parameters
from rlrun.nets.shape import Shape
from tests.nets import naive
from tests.support import needs_bfloat16

ROWS = 11


def worked_network(settings, inputs, outputs, value_outputs, team=None, rows=ROWS):
    """A network after one pass each way, and the gradient that it was given."""
    random, shape = np.random.default_rng(0), Shape(settings, inputs, outputs, value_outputs)
    network = Network(shape, Parameters(shape.blocks, team), Feed(padded_rows(rows, inputs)))
    network.parameters.initialize(0)
    for view in network.parameters.named.values():
        view += random.normal(0, 0.05, view.shape).astype(np.float32)
    network.inputs[:, :inputs] = random.normal(size=(rows, inputs))
    upstream = random.normal(size=(rows, outputs))
    for _ in range(2):  # Nothing of one pass may leak into the next.
        network.forward(rows)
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


@pytest.mark.parametrize("precision", ["float32", pytest.param("bfloat16", marks=needs_bfloat16)])
@pytest.mark.parametrize(("activation", "layer_norm"), [("relu", False), ("tanh", True)])
@pytest.mark.parametrize("rows", [1, 37, 200])
def test_any_number_of_threads_gives_the_same_bits(precision, activation, layer_norm, rows):
    results = set()
    for threads in 1, 2, 3, 7, 16, 64:
        team = Team(threads)
        team.least_work = 1
        with team.helped():
            settings = mlp.Settings([300, 37, 48], activation, layer_norm, precision)
            network, _ = worked_network(settings, 19, 40, 2, team, rows)
        results.add((network.outputs.tobytes(), network.parameters.gradient.tobytes()))
    assert len(results) == 1


@needs_bfloat16
@pytest.mark.parametrize(("inputs", "hidden", "outputs"), [(16, 16, 16), (19, 601, 37)])
def test_bfloat16_is_float32_arithmetic_on_rounded_operands(torch, inputs, hidden, outputs):
    network, upstream = worked_network(mlp.Settings([hidden], precision="bfloat16"), inputs, outputs, 0)
    weights = {name: torch.tensor(array) for name, array in network.parameters.export().items()}

    def times(a, b):
        return a.bfloat16().float() @ b.bfloat16().float()

    x, dy = torch.tensor(network.inputs[:, :inputs]), torch.tensor(upstream).float()
    h = (times(x, weights["layer0.weight"]) + weights["layer0.bias"]).relu()
    dh = times(dy, weights["layer_out.weight"].T) * (h > 0)
    gradients, y = network.parameters.named_gradient, times(h, weights["layer_out.weight"]) + weights["layer_out.bias"]
    # Where the order of a sum tips a rounding the other way, a few elements differ. Unrounded, nearly all would.
    for ours, theirs in (
        (network.outputs[:, :outputs], y),
        (gradients["layer_out.weight"], times(h.T, dy)),
        (gradients["layer0.weight"], times(x.T, dh)),
        (gradients["layer0.bias"][0], dh.sum(0)),
    ):
        np.testing.assert_allclose(ours, theirs, atol=0.01)
        assert np.isclose(ours, theirs, atol=1e-5).mean() > 0.9
