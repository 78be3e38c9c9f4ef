"""The layers for listed actions and for symbols, against PyTorch."""

import numpy as np
import pytest

from rlrun.contract import legal
from rlrun.contract.reading import Reading
from rlrun.jit import Random, kernel, zeros
from rlrun.jit.product import padded_rows
from rlrun.nets import mlp
from rlrun.nets.distributions import RowCategorical, categorical
from rlrun.nets.network import Feed, Network
from rlrun.nets.parameters import Parameters
from rlrun.nets.shape import Shape
from tests.support import assert_gradients_match

ROWS, ACTIONS = 12, 70


def lists_and_masks(random):
    masks = random.random((ROWS, ACTIONS)) < np.linspace(0, 1, ROWS)[:, None] ** 3
    masks[np.arange(ROWS), random.integers(ACTIONS, size=ROWS)] = True
    return legal.as_lists(np.nonzero(masks)[1], masks.sum(1), ACTIONS), masks


@kernel
def differentiate(distribution, actions, slopes, gradient):
    distribution.score(actions, len(slopes))
    distribution.differentiate(actions, slopes, 0.3, gradient, len(slopes))


def test_an_embedding_and_a_softmax_over_listed_outputs(torch):
    random = np.random.default_rng(0)
    (lists, masks), reading = lists_and_masks(random), Reading([5, 6], [1, 1], [[0], [1, 2, 3], [4]], [7, 8, 9])
    shape = Shape(mlp.Settings([20], embedding=3), 7, ACTIONS + 1, reading=reading, listed=True)
    network = Network(shape, Parameters(shape.blocks), Feed(padded_rows(ROWS, 7), lists))
    network.parameters.initialize(0)
    symbols, numbers = random.integers(4, size=(ROWS, 5)), random.normal(size=(ROWS, 2)).astype(np.float32)
    network.inputs[:, :5], network.inputs[:, 5:7] = symbols, numbers
    actions, slopes = lists[np.arange(ROWS), lists[:, 0]].astype(int)[:, None], random.random(ROWS, np.float32)
    distribution = RowCategorical(ACTIONS, lists)
    for _ in range(2):
        network.forward(ROWS)
        distribution.prepare(network.outputs, lists, ROWS)
        differentiate(distribution, actions, slopes, network.output_gradient)
        network.output_gradient[:, ACTIONS] = 1
        network.backward()

    weights = {name: torch.tensor(each, requires_grad=True) for name, each in network.parameters.export().items()}
    vectors = torch.cat([torch.zeros(1, 3), weights["layer_symbols.table"]])[symbols]
    x = torch.cat([vectors[:, 0], vectors[:, 1:4].sum(1), vectors[:, 4], torch.tensor(numbers)], 1)
    y = (x @ weights["layer0.weight"] + weights["layer0.bias"]).relu() @ weights["layer_out.weight"]
    y = y + weights["layer_out.bias"]
    theirs = torch.distributions.Categorical(logits=y[:, :ACTIONS].masked_fill(~torch.tensor(masks), -1e9))
    log_prob = theirs.log_prob(torch.tensor(actions[:, 0]))
    (torch.tensor(slopes) * log_prob + 0.3 * theirs.entropy() + y[:, ACTIONS]).sum().backward()
    assert distribution.log_prob == pytest.approx(log_prob.detach().numpy(), abs=1e-5)
    assert distribution.entropy == pytest.approx(theirs.entropy().detach().numpy(), abs=1e-5)
    assert_gradients_match(network.parameters, weights)


@kernel
def draw(distribution, legal, random, actions):
    for i in range(len(actions)):
        distribution.draw(0, legal[0], random, actions[i])


@pytest.mark.parametrize("masked", [False, True])
def test_a_softmax_over_many_actions(torch, masked):
    random, count = np.random.default_rng(0), 45
    masks = random.random((ROWS, count)) < (0.5 if masked else 1)
    outputs = (random.normal(size=(ROWS, count)) - 200 * random.integers(2, size=(ROWS, 1))).astype(np.float32)
    legal, gradient = masks[:, : count * masked].copy(), np.ones_like(outputs)
    actions, slopes = (masks * random.random(masks.shape)).argmax(1)[:, None], random.random(ROWS, np.float32)
    distribution, drawn = categorical(np.array([count]), ~legal), np.zeros((50_000, 1), int)
    distribution.prepare(outputs, legal, ROWS)
    differentiate(distribution, actions, slopes, gradient)
    draw(distribution, legal, Random(0), drawn)

    logits = torch.tensor(outputs, requires_grad=True)
    theirs = torch.distributions.Categorical(logits=logits.masked_fill(~torch.tensor(masks), -1e9))
    log_prob = theirs.log_prob(torch.tensor(actions[:, 0]))
    (torch.tensor(slopes) * log_prob + 0.3 * theirs.entropy()).sum().backward()
    assert distribution.log_prob == pytest.approx(log_prob.detach().numpy(), abs=1e-4)
    np.testing.assert_allclose(gradient, logits.grad, atol=1e-4)
    assert masks[0, drawn].all()
    assert np.bincount(drawn[:, 0], minlength=count) / len(drawn) == pytest.approx(theirs.probs[0].tolist(), abs=0.01)


def test_both_streams_of_a_dueling_network_teach_one_embedding(torch):
    random, reading = np.random.default_rng(0), Reading([6], [1], [[0], [1, 2, 3, 4, 5]], [7, 8])
    shape = Shape(mlp.Settings([20], embedding=3), 7, 4, 1, reading=reading)
    network = Network(shape, Parameters(shape.blocks), Feed(padded_rows(ROWS, 7)))
    network.parameters.initialize(0)
    network.inputs[:, :7] = inputs = random.integers(3, size=(ROWS, 7))
    for _ in range(2):
        network.forward(ROWS)
        network.clear_output_gradient()
        network.output_gradient[:, 0] = 1
        network.backward()

    weights = {name: torch.tensor(each, requires_grad=True) for name, each in network.parameters.export().items()}
    vectors = torch.cat([torch.zeros(1, 3), weights["layer_symbols.table"]])[inputs[:, :6]]
    x = torch.cat([vectors[:, 0], vectors[:, 1:].sum(1), torch.tensor(inputs[:, 6:]).float()], 1)
    value, advantage = (
        (x @ weights[f"{name}0.weight"] + weights[f"{name}0.bias"]).relu() @ weights[f"{name}_out.weight"]
        + weights[f"{name}_out.bias"]
        for name in ("value", "advantage")
    )
    (value[:, 0] + advantage[:, 0] - advantage.mean(1)).sum().backward()
    assert_gradients_match(network.parameters, weights)


@kernel
def through_a_store(lists, stored, restored):
    for row in range(len(lists)):
        legal.pack(stored, lists[row])
        legal.unpack(restored[row], stored)


def test_a_store_gives_back_lists_of_any_length():
    lists, masks = lists_and_masks(np.random.default_rng(1))
    stored, restored = zeros(legal.stored_width(lists), legal.ID), np.zeros_like(lists)
    through_a_store(lists, stored, restored)
    assert lists[:, 0].min() < len(stored) == 6 < lists[:, 0].max() and (legal.as_masks(restored) == masks).all()
