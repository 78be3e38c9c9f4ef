from dataclasses import replace

import numpy as np
import pytest

from rlrun.contract.images import Image
from rlrun.contract.memory import History
from rlrun.jit.product import padded_rows
from rlrun.jit.team import Team
from rlrun.nets import mlp, vision
from rlrun.nets.network import Feed, Network
from rlrun.nets.parameters import Parameters
from rlrun.nets.shape import Shape
from tests.nets import naive
from tests.support import needs_bfloat16

OUTPUTS = 3
NATURE, SIMPLE = vision.Nature([20]), vision.Simple([20], "tanh")
RESNET, BOARD = vision.Resnet([20], channels=[16, 32]), vision.Board([], channels=[16, 80], padding=True)


def worked(settings, images=(), vector=0, rows=5, length=1, team=None, value_outputs=0):
    """A network after two passes each way, its history, and the gradient that it was given."""
    random, inputs = np.random.default_rng(0), sum(image.size for image in images) + vector
    shape = Shape(settings, inputs, OUTPUTS, value_outputs, images=images, passes_back=True, memory_column=3)
    history = History(rows, 3 + shape.memory_width, length)
    network = Network(shape, Parameters(shape.blocks, team), Feed(padded_rows(rows, inputs), None, history))
    network.parameters.initialize(0)
    for _ in range(2):  # Nothing of one pass may leak into the next.
        network.inputs[:, :inputs], upstream = random.normal(size=(rows, inputs)), random.normal(size=(rows, OUTPUTS))
        history.before[:], history.continues[:] = random.normal(size=history.before.shape), random.random(rows) < 0.8
        network.forward(rows)
        network.output_gradient[:, :OUTPUTS] = upstream
        network.backward()
    return network, history, upstream


def assert_matches(torch, network, weights, x, expected, upstream, vector):
    expected.backward(torch.tensor(upstream))
    np.testing.assert_allclose(network.outputs[:, :OUTPUTS], expected.detach(), atol=2e-5)
    gradients = network.parameters.named_gradient
    for name, weight in weights.items():
        assert weight.grad.any(), name
        np.testing.assert_allclose(
            gradients[name], weight.grad, atol=1e-4 * float(weight.grad.abs().max()), err_msg=name
        )
    width = x.shape[1]
    np.testing.assert_allclose(
        network.input_gradient[:, width - vector : width], x.grad[:, width - vector :], atol=1e-5
    )
    assert np.count_nonzero(network.parameters.gradient) == sum(map(np.count_nonzero, gradients.values())), "padding"


def features(torch, settings, weights, name, x):
    """From [rows, depth, height, width], as the papers describe each network."""
    functional, numbers = torch.nn.functional, iter(range(100))

    def conv(x, stride=1, padding=0):
        weight, bias = (weights[f"{name}{number}.{part}"] for number in [next(numbers)] for part in ("weight", "bias"))
        size = round((len(weight) / x.shape[1]) ** 0.5)
        kernel = weight.reshape(size, size, x.shape[1], -1).permute(3, 2, 0, 1)
        return functional.conv2d(x, kernel, bias[0], stride, padding)

    if isinstance(settings, vision.Resnet):
        for _ in settings.channels:
            x = functional.max_pool2d(conv(x, 1, 1), 3, 2, 1)
            for _ in range(2):
                x = x + conv(conv(x.relu(), 1, 1).relu(), 1, 1)
    elif isinstance(settings, vision.Board):
        for _ in settings.channels:
            x = conv(x, 1, int(settings.padding)).relu()
    else:
        for stride in (4, 2, 1) if isinstance(settings, vision.Nature) else (4, 2):
            x = conv(x, stride).relu()
    return x.relu().permute(0, 2, 3, 1).flatten(1)


@pytest.mark.parametrize(
    ("settings", "images", "vector"),
    [
        (NATURE, [Image(4, 53, 47, 1)], 0),
        (SIMPLE, [Image(1, 31, 26, 3)], 5),
        (RESNET, [Image(2, 9, 12, 3)], 0),
        (BOARD, [Image(1, 3, 4, 2), Image(3, 5, 2, 1, offset=24)], 2),
        (vision.Board(), [Image(1, 10, 10, 4)], 0),
    ],
)
def test_convolutions_match_pytorch(torch, settings, images, vector):
    network, _, upstream = worked(settings, images, vector)
    weights, pixels = naive.tensors(torch, network.parameters), sum(image.size for image in images)
    x, seen = torch.tensor(network.inputs[:, : pixels + vector], dtype=torch.float64, requires_grad=True), []
    for number, image in enumerate(images):
        planes = x[:, image.offset :][:, : image.size].reshape(-1, *image.shape).permute(0, 1, 4, 2, 3).flatten(1, 2)
        seen.append(features(torch, settings, weights, f"layer_image{number}_conv", planes))
    expected = naive.forward(torch, weights, torch.cat([*seen, x[:, pixels:]], 1), settings.activation)
    assert_matches(torch, network, weights, x, expected, upstream, vector)


@pytest.mark.parametrize("memory", ["gru", "lstm"])
@pytest.mark.parametrize(("size", "rows", "length"), [(2, 7, 1), (19, 23, 5), (64, 160, 16)])
def test_memories_match_pytorch(torch, memory, size, rows, length):
    network, history, upstream = worked(mlp.Settings([12], memory=memory, memory_size=size), (), 4, rows, length)
    weights = naive.tensors(torch, network.parameters)
    x = torch.tensor(network.inputs[:, :4], dtype=torch.float64, requires_grad=True)
    hidden, outputs, state = (x @ weights["layer0.weight"] + weights["layer0.bias"]).relu(), [], None
    cell = [weights[f"layer_memory_{side}.weight"].T for side in ("out", "state")]
    cell += [weights[f"layer_memory_{side}.bias"][0] for side in ("out", "state")]
    for row in range(rows):
        if not (row % length and history.continues[row]):
            state = torch.tensor(history.before[row : row + 1, 3:], dtype=torch.float64)
        if memory == "gru":
            state = torch.gru_cell(hidden[row : row + 1], state, *cell)
        else:
            state = torch.cat(torch.lstm_cell(hidden[row : row + 1], state.split(size, 1), *cell), 1)
        np.testing.assert_allclose(history.after[row, 3:], state[0].detach(), atol=1e-5)
        outputs.append(state[:, :size])
    expected = torch.cat(outputs) @ weights["layer_out.weight"] + weights["layer_out.bias"]
    assert_matches(torch, network, weights, x, expected, upstream, 4)


@pytest.mark.parametrize(
    ("settings", "images", "length"),
    [
        (NATURE, [Image(4, 53, 47, 1)], 1),
        (RESNET, [Image(2, 9, 12, 3)], 1),
        pytest.param(replace(NATURE, precision="bfloat16"), [Image(4, 52, 44, 1)], 1, marks=needs_bfloat16),
        (mlp.Settings([12], memory="lstm"), [], 5),
        (mlp.Settings([12], memory="gru"), [], 16),
    ],
)
def test_any_number_of_threads_gives_the_same_bits(settings, images, length):
    results = set()
    for threads in 1, 2, 3, 16:
        team = Team(threads)
        team.least_work = 1
        with team.helped():
            network, *_ = worked(settings, images, 0 if images else 4, 37, length, team)
        results.add((network.outputs.tobytes(), network.parameters.gradient.tobytes()))
    assert len(results) == 1


@needs_bfloat16
@pytest.mark.parametrize(
    ("settings", "image"), [(NATURE, Image(4, 52, 44, 1)), (BOARD, Image(1, 3, 4, 2)), (SIMPLE, Image(1, 31, 27, 3))]
)
def test_convolutions_in_bfloat16_are_near_those_in_float32(settings, image):
    exact, rounded = (
        worked(replace(settings, precision=each), [image], rows=33)[0] for each in ("float32", "bfloat16")
    )
    np.testing.assert_allclose(rounded.outputs, exact.outputs, atol=0.01 * np.abs(exact.outputs).max())
    for name, gradient in exact.parameters.named_gradient.items():
        error = np.linalg.norm(rounded.parameters.named_gradient[name] - gradient) / np.linalg.norm(gradient)
        assert error < 0.15 and (error > 1e-4 or "conv" not in name), name  # Rounding tips a few units across 0.
