import platform

import numpy as np
import pytest

from rlrun.jit.product import Product, matrix, transpose
from tests.support import ROOT, python


def filled(random, rows, columns, transposed=False):
    array = matrix(columns, rows).T if transposed else matrix(rows, columns)
    array[:] = random.normal(size=array.shape)
    return array


def check_products(count):
    random = np.random.default_rng(0)
    for _ in range(count):
        rows, depth, columns = map(int, random.choice([1, 2, 5, 6, 7, 16, 37, 64, 100, 300], 3))
        a, b = filled(random, rows, depth, random.random() < 0.5), filled(random, depth, columns, random.random() < 0.5)
        c, bias, gate = filled(random, rows, columns), filled(random, 1, columns)[0], filled(random, rows, columns)
        sparse = a.strides[1] == 4 and random.random() < 0.7
        a[:, random.random(depth) < random.choice([0, 0.5, 1])] = 0
        exact = a.astype(np.float64) @ b
        options, expected = [
            ({}, exact),
            ({"start": bias}, exact + bias),
            ({"start": bias, "relu": True}, np.maximum(exact + bias, 0)),
            ({"start": c}, exact + c),
            ({"start": c, "gate": gate}, (exact + c) * (gate > 0)),
        ][random.integers(5)]
        product = Product(a, b, c, **options, sparse=sparse)
        product.refresh(0, columns)
        product.run(0, rows)
        np.testing.assert_allclose(c, expected, atol=2e-4)
        assert not np.lib.stride_tricks.as_strided(c, (rows, c.strides[0] // 4))[:, columns:].any()


def test_products_of_any_shape_match_numpy():
    check_products(400)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="names x86 CPUs")
@pytest.mark.parametrize(("cpu", "features", "lanes"), [("haswell", "+avx,+avx2,+fma", 8), ("x86-64", "", 4)])
def test_narrower_vectors_give_the_same_products(cpu, features, lanes):
    source = "from tests.jit.test_product import *; from rlrun.jit.host import LANES; check_products(150); print(LANES)"
    assert python(source, NUMBA_CPU_NAME=cpu, NUMBA_CPU_FEATURES=features, PYTHONPATH=str(ROOT)) == str(lanes)


@pytest.mark.parametrize(("columns", "transposed"), [(70, False), (2, True)])
def test_a_row_is_the_same_to_the_bit_however_rows_are_split(columns, transposed):
    random = np.random.default_rng(1)
    c = matrix(23, columns)
    product = Product(filled(random, 23, 300), filled(random, 300, columns, transposed), c)
    product.run(0, 23)
    whole, c[:] = c.copy(), 0
    product.run(3, 4)
    assert not c[:3].any() and not c[4:].any()
    for first, end in (0, 3), (4, 15), (15, 23):
        product.run(first, end)
    np.testing.assert_array_equal(c, whole)


def test_a_transpose_of_any_shape_touches_only_its_block():
    random = np.random.default_rng(2)
    for _ in range(100):
        rows, count, left, skipped = map(int, random.choice([0, 1, 7, 16, 37], 4))
        source = random.random((rows, skipped + count + 3), np.float32)
        target, expected = np.zeros((2, count + 1, left + rows + 2), np.float32)
        expected[:count, left : left + rows] = source[:, skipped : skipped + count].T
        transpose(target, left, source, skipped, count)
        np.testing.assert_array_equal(target, expected)


def test_relu_lets_nan_through():
    a, c = matrix(1, 1), matrix(1, 1)
    a[:] = np.nan
    Product(a, matrix(1, 1), c, relu=True).run(0, 1)
    assert np.isnan(c).all()


def test_operands_that_do_not_fit_are_refused():
    with pytest.raises(ValueError, match="do not fit"):
        Product(matrix(2, 3), matrix(4, 5), matrix(2, 5))
    with pytest.raises(ValueError, match="do not fit"):
        Product(matrix(2, 3), np.zeros((3, 5), np.float32), matrix(2, 5))
