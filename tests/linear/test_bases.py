import itertools

import numpy as np
import pytest

from rlrun.contract import Batch, Composite, Space, Spaces
from rlrun.contract.knowledge import Knowledge
from rlrun.errors import BadInput
from rlrun.linear import basis
from rlrun.linear.sensor import Sensor
from tests.linear.support import SMALL, plan
from tests.support import probe

LOW, HIGH = np.array([-3.0, 10.0]), np.array([1.0, 12.0])
BOX = Spaces(Space.box(LOW, HIGH), Space.discrete(2))
POINTS = np.vstack([np.random.default_rng(0).integers(1024, size=(60, 2)) / 1024, [[0, 0], [1, 1]]])
ORDERS = np.array(list(itertools.product(range(4), repeat=2)))


def features(settings, points, spaces=BOX):
    made, batch = settings.on(spaces, Knowledge()), Batch(spaces, len(points))
    batch.obs[:] = LOW + np.asarray(points) * (HIGH - LOW) if spaces is BOX else points
    sensor = Sensor(made, batch, len(points))
    for row in range(len(points)):
        sensor.see(row, False, row)
    return (sensor.features.indices if made.active else sensor.features.values), made


def bumps(point):
    each = np.exp(-0.5 * (((point - ORDERS / 3) / (0.7 / 3)) ** 2).sum(axis=1))
    return each / each.sum()


@pytest.mark.parametrize(
    ("settings", "formula"),
    [
        (basis.Fourier(damped=False), lambda u: np.cos(np.pi * ORDERS @ u)),
        (basis.Fourier(), lambda u: np.cos(np.pi * ORDERS @ u) / np.maximum(np.hypot(*ORDERS.T), 1) ** 0.5),
        (basis.Polynomial(), lambda u: ((2 * u - 1) ** ORDERS).prod(axis=1)),
        (basis.Chebyshev(), lambda u: np.cos(ORDERS * np.arccos(2 * u - 1)).prod(axis=1)),
        (basis.Rbf(centers=4, width=0.7), bumps),
    ],
)
def test_dense_bases_match_their_formulas(settings, formula):
    rows, made = features(settings, POINTS)
    np.testing.assert_allclose(rows, list(map(formula, POINTS)), atol=1e-11)
    assert made.norm() == pytest.approx(np.square(rows).sum(axis=1).max())
    np.testing.assert_allclose(rows[:, made.constant[0]].sum(axis=1) * made.constant[1], 1)


def test_a_grid_holds_what_lies_beyond_it_at_its_edge():
    rows, _ = features(basis.Grid(cells=4), [[0, 0], [0.3, 0.6], [1, 1], [-5, 7]])
    assert rows[:, 0].tolist() == [0, 6, 15, 3]
    rows, _ = features(basis.Grid(cells=2, low=[-3, 10], high=[-1, 11]), [[0.2, 0.3]])
    assert rows[0, 0] == 1


@pytest.mark.parametrize("size", [2**16, 8 * 10**5])
def test_points_share_tiles_in_proportion_to_their_nearness(size):
    tiles = 8 if size == 2**16 else 1024  # The second is hashed.
    points = [[(1 / 16 + eighths / 8) / tiles, 0] for eighths in range(10)]
    rows, made = features(basis.Tiles(tiles=tiles, size=size), points)
    assert (rows == rows[0]).sum(axis=1).tolist() == [8, 7, 6, 5, 4, 3, 2, 1, 0, 0]
    assert made.size == min(size, 8 * (tiles + 1) ** 2)


def test_hashed_tiles_fill_their_table_evenly_and_never_collide_in_one_row():
    rows, _ = features(basis.Tiles(tiles=500, size=128), np.random.default_rng(0).random((4000, 2)))
    counts = np.bincount(rows.ravel())
    assert len(counts) == 128 and 180 < counts.min() < counts.max() < 320
    assert all(len({*row}) == 8 for row in rows.tolist())


def test_a_table_has_a_weight_for_each_combination_in_a_tuple():
    space = Composite([((0,), Space.discrete(3, start=-1)), ((1,), Space.discrete(49, start=4))])
    every = np.array(list(itertools.product(range(-1, 2), range(4, 53))))
    rows, made = features(basis.Settings(), every.view(np.uint8), Spaces(space, Space.discrete(2)))
    assert rows[:, 0].tolist() == list(range(147)) and made.size == 147


def test_a_stated_range_stands_in_only_for_infinite_bounds():
    made = (found := plan("algo=sarsa task=CartPole-v1")).config.algo.basis(found.supplies)
    np.testing.assert_allclose(made.high, [4.8, 3, np.radians(24), 3.5], rtol=1e-6)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (("algo=sarsa", *probe("Endless")), r"no finite range.*basis=tiles basis.low=\[...\]"),
        ("algo=sarsa basis=tiles basis.low=[0,0]", "length 1 or 4"),
        ("algo=sarsa basis=tiles basis.low=[1] basis.high=[0]", "must be below"),
        ("algo=sarsa basis=tabular", "whole numbers"),
        ("algo=sarsa basis=fourier basis.order=999", r"1.00e\+12 features.* GiB. Lower basis.order"),
        ("algo=lstd basis=grid basis.cells=40", r"GiB of memory.*basis.cells"),
        ("algo=sarsa basis=tiles basis.size=3", "at least basis.tilings"),
        ("algo=sarsa basis=fourier basis.tilings=4", "no effect with basis=fourier"),
        ("algo=dqn basis=tiles", "no effect with algo=dqn"),
        ("algo=sarsa algo.temperature=2", "only if algo.exploration is softmax"),
        ("algo=sarsa algo.exploration=greedy algo.epsilon=0.2", "only if algo.exploration is epsilon_greedy"),
        ("algo=sarsa algo.log_weights=true", "up to 256 weights"),
        ("algo=sarsa task=Pendulum-v1", "cannot take the continuous actions"),
        ("algo=reinforce algo.distribution=beta", "cannot take this task's discrete"),
        ("algo=reinforce algo.noise=0.1", "no effect on a softmax"),
        ("algo=actor_critic algo.critic=q task=Pendulum-v1", "needs discrete actions"),
        ("algo=td algo.policy=[0.5,0.6]", "2 chances that add up to 1"),
        ("algo=td algo.behavior=[1,0]", "must give a chance to each action"),
        ("algo=td algo.policy=nowhere", "algo.policy=nowhere"),
        ("algo=td algo.score=mean", "only where the true values are known"),
        ("algo=td task=Pendulum-v1 algo.epsilon=0.1", "need discrete actions"),
        ("algo=td task=Baird algo.initial_value=1", "task's own features"),
        (("algo=td algo.gamma=1 env.params.kind=endless", SMALL), "algo.gamma below 1"),
        ("algo=sarsa task=FrozenLake-v1 env.params.desc=[FF,FG]", "with an S"),
    ],
)
def test_mistakes_are_refused(words, message):
    with pytest.raises(BadInput, match=message):
        plan(*([words] if isinstance(words, str) else words))
