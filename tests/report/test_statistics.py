import numpy as np
import pytest

from rlrun.report import statistics
from rlrun.report.methods import AGGREGATES

# Ten runs on each of three tasks. The expected values are what rliable 1.2.0 gives for them, with 20,000 resamples
# (3,000 for the probability of improvement), so the ends of intervals agree only to within the resampling's noise.
FIRST = np.array([
    [0.38, 0.55, 0.31, 0.35, 0.54, 0.2, 0.85, 0.25, 0.56, 0.3],
    [1.01, 0.68, 0.3, 0.31, 0.3, 0.55, 1.07, 0.77, 0.66, 0.47],
    [0.52, 0.29, 0.36, 0.39, 0.49, 0.32, 0.57, 0.11, 0.22, 0.13],
])  # fmt: skip
SECOND = np.array([
    [0.73, 0.46, 0.98, 0.34, 0.5, 0.21, 1.01, 0.66, 0.48, 0.88],
    [0.51, 0.62, 0.5, 0.75, 0.36, 0.25, 0.99, 0.67, 0.49, 0.26],
    [0.31, 0.4, 0.54, 0.44, 0.13, 0.31, 0.45, 0.4, 0.67, 0.12],
])  # fmt: skip


@pytest.mark.parametrize(
    ("name", "value", "interval"),
    [
        ("iqm", 0.41875, (0.3444, 0.5019)),
        ("mean", 0.46033333, (0.3877, 0.5357)),
        ("median", 0.429, (0.338, 0.543)),
        ("optimality_gap", 0.54233333, (0.4693, 0.6137)),
    ],
)
def test_aggregates_agree_with_rliable(name, value, interval):
    assert AGGREGATES[name](list(FIRST)) == pytest.approx(value)
    assert statistics.stratified_interval(AGGREGATES[name], list(FIRST)) == pytest.approx(interval, abs=0.01)


def test_one_tasks_interval_profiles_and_improvement_agree_with_rliable():
    assert statistics.interquartile_mean(FIRST[0]) == pytest.approx(0.405)
    assert statistics.bootstrap_interval(FIRST[0]) == pytest.approx((0.2933, 0.55), abs=0.01)

    def shares(tasks):
        return statistics.profile(tasks, np.array([0.2, 0.5, 0.8]))

    assert shares(list(FIRST)) == pytest.approx([0.9, 0.4, 0.1])
    band = np.array(statistics.stratified_interval(shares, list(FIRST)))
    assert band == pytest.approx(np.array([[24, 7, 0], [30, 17, 6]]) / 30, abs=1.01 / 30)  # One run in 30.
    probability, interval = statistics.improvement(list(FIRST), list(SECOND))
    assert probability == pytest.approx(0.435) and interval == pytest.approx((0.29, 0.58), abs=0.015)


def test_the_interquartile_mean_drops_a_quarter_from_each_end():
    assert statistics.interquartile_mean([100, 1, 2, 3, 4, 5, 6, 7]) == 4.5
    assert statistics.interquartile_mean([1, 2, 9]) == 4
    assert statistics.pooled_interquartile_mean([np.array([100, 1, 2, 3]), np.array([4, 5, 6, 7])]) == 4.5


def test_ties_count_as_half():
    assert statistics.improvement([np.array([2, 3, 4])], [np.array([1, 2, 3])]) == (pytest.approx(7 / 9), None)


def test_runs_are_redrawn_within_each_task_and_each_task_weighs_the_same():
    tasks = [np.zeros(5), np.ones(15)]
    for aggregate in AGGREGATES.values():
        assert statistics.stratified_interval(aggregate, tasks) == pytest.approx((0.5, 0.5))


def test_there_is_no_interval_under_five_runs():
    few, enough = np.arange(4.0), np.arange(5.0)
    assert statistics.bootstrap_interval(few) is None and statistics.bootstrap_interval(enough)
    assert statistics.difference_interval(enough, few) is None
    assert statistics.stratified_interval(statistics.mean_of_tasks, [enough, few]) is None


def test_intervals_cover_the_truth_about_as_often_as_they_should():
    """Scores are standard normal. At 10 runs a percentile bootstrap is known to cover 92%, not 95%."""
    random = np.random.default_rng(0)

    def coverage(intervals, truth):
        return np.mean([low <= truth <= high for low, high in intervals])

    def alone(runs):
        return coverage(zip(*statistics.bootstrap_interval(random.normal(size=(4000, runs))), strict=True), 0)

    assert (
        alone(5) < 0.91 and alone(10) == pytest.approx(0.92, abs=0.02) and alone(50) == pytest.approx(0.95, abs=0.015)
    )
    pairs = random.normal(size=(1000, 2, 10))
    assert 0.91 < coverage((statistics.difference_interval(a + 1, b) for a, b in pairs), 1) < 0.97
    suites = random.normal(size=(400, 2, 3, 10))
    assert 0.9 < coverage((statistics.improvement(list(a), list(b))[1] for a, b in suites), 0.5) < 0.98
    pooled = (statistics.stratified_interval(statistics.pooled_interquartile_mean, list(a)) for a, _ in suites)
    assert 0.9 < coverage(pooled, 0) < 0.98
