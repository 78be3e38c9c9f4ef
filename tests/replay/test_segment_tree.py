import doctest
import math

import numpy as np
import pytest

from rlrun.replay import SegmentTree, segment_tree


def test_known_answers():
    tree = SegmentTree(4)
    tree[[0, 1, 2, 3]] = [0, 0, 1, 3]
    assert (tree.sum(), tree.sum(0, 3), tree.sum(2, 2), tree.min(), tree.min(2), tree.min(3, 1)) == (
        4,
        1,
        0,
        0,
        1,
        math.inf,
    )
    assert tree.find([0, 0.5, 0.99, 1, 3, 4]).tolist() == [2, 2, 2, 3, 3, 3]
    assert doctest.testmod(segment_tree) == (0, 3)


@pytest.mark.parametrize("capacity", [1, 2, 7, 8, 9, 64, 65, 500, 4097])
def test_it_matches_a_plain_array(capacity):
    random, tree, plain = np.random.default_rng(capacity), SegmentTree(capacity), np.full(capacity, np.nan)
    for _ in range(150):
        leaves, values = random.integers(capacity, size=9), random.integers(4, size=9)  # Whole, so sums are exact.
        tree[leaves], plain[leaves] = values, values
        start, end = sorted(random.integers(capacity + 1, size=2).tolist())
        assert tree.sum(start, end) == np.nansum(plain[start:end])
        assert tree.min(start, end) == np.nanmin([math.inf, *plain[start:end]])
        if total := np.nansum(plain):
            prefixes = random.integers(2 * total + 4, size=20) / 2
            found = np.searchsorted(np.nancumsum(plain), prefixes, side="right")
            assert (tree.find(prefixes) == np.minimum(found, np.flatnonzero(plain > 0)[-1])).all()


def test_a_million_updates_leave_no_drift():
    random, tree = np.random.default_rng(0), SegmentTree(500)
    for _ in range(10_000):
        tree[random.integers(100, size=100)] = 10 ** random.uniform(-8, 8, 100)
        assert tree.find(tree.sum() * np.array([0, random.random(), 1])).max() < 100
    assert tree.sum() == pytest.approx(math.fsum(tree[np.arange(500)]), rel=1e-15)
    tree[np.arange(100)] = 1e-8
    assert tree.sum() == pytest.approx(1e-6, rel=1e-14)
    assert set(tree.find(np.linspace(0, 2e-6, 5000))) == set(range(100))


def test_bad_arguments_never_reach_a_kernel():
    tree = SegmentTree(5)
    for leaf in 5, -1, 0.5:
        with pytest.raises(IndexError):
            tree[leaf] = 1
    for value in -1, math.nan, math.inf:
        with pytest.raises(ValueError, match="finite"):
            tree[0] = value
    with pytest.raises(ValueError, match="above 0"):
        tree.find(0)
