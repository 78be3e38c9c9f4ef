import numpy as np

from rlrun.jit import Random, derive_seed, kernel, maths


@kernel
def elementary(x, results):
    for i in range(len(x)):
        results[0, i], results[1, i], results[2, i] = maths.tanh(x[i]), maths.exp(x[i]), maths.log(maths.exp(x[i]))


@kernel
def circle(x, results):
    for i in range(len(x)):
        results[0, i], results[1, i] = maths.sincos(x[i])


@kernel
def draw(random, results):
    for i in range(results.shape[1]):
        results[0, i], results[1, i], results[2, i] = random.uniform(2, 6), random.below(3), random.normal()


@kernel
def words(random, results):
    for i in range(len(results)):
        results[i] = random.bits()


def test_float32_functions_match_numpy_and_keep_nan():
    x = np.concatenate([np.linspace(-80, 80, 100_001), [1e-20, np.nan]]).astype(np.float32)
    results = np.zeros((3, len(x)), np.float32)
    elementary(x, results)
    np.testing.assert_allclose(results[0], np.tanh(x.astype(float)), rtol=6e-7)
    np.testing.assert_allclose(results[1], np.exp(x.astype(float)), rtol=3e-7)
    np.testing.assert_allclose(results[2], np.log(results[1].astype(float)), rtol=4e-7, atol=1e-9)


def test_sincos_matches_numpy():
    x = np.concatenate([np.linspace(-10, 10, 100_001), np.linspace(-1e5, 1e5, 1001), [np.nan]])
    results = np.zeros((2, len(x)))
    circle(x, results)
    np.testing.assert_allclose(results, [np.sin(x), np.cos(x)], rtol=0, atol=1e-13)


def test_the_stream_is_splitmix64():
    state, expected = 1234567, []
    for _ in range(5):
        z = state = (state + 0x9E3779B97F4A7C15) % 2**64
        z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        z = (z ^ z >> 27) * 0x94D049BB133111EB % 2**64
        expected.append(z ^ z >> 31)
    results = np.zeros(5, np.uint64)
    words(Random(1234567), results)
    assert results.tolist() == expected


def test_normals_drawn_together_are_normal_and_independent():
    random, (first, second) = Random(derive_seed(1, "test")), np.zeros((2, 200_000), np.float32)
    for values in first, second:
        kernel(Random.fill_normal)(random, values)
    np.testing.assert_allclose(np.quantile(first, [0.0228, 0.1587, 0.5, 0.9772]), [-2, -1, 0, 2], atol=0.03)
    assert abs(np.corrcoef([first[1:], first[:-1], second[1:]]) - np.eye(3)).max() < 0.01


def test_draws_have_their_distributions():
    uniform, below, normal = results = np.zeros((3, 200_000))
    draw(Random(derive_seed(0, "test")), results)
    np.testing.assert_allclose(np.quantile(uniform, [0, 0.25, 0.5, 1]), [2, 3, 4, 6], atol=0.02)
    np.testing.assert_allclose(np.bincount(below.astype(int)) / len(below), [1 / 3] * 3, atol=0.005)
    np.testing.assert_allclose(np.quantile(normal, [0.0228, 0.1587, 0.5, 0.9772]), [-2, -1, 0, 2], atol=0.03)
