"""Statistics of scores over seeds and tasks, after Agarwal et al. (2021).

Intervals are 95% percentile-bootstrap ones. Each task's runs are redrawn apart, and the draws are always the same.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

LEAST_FOR_INTERVAL, LEAST_TO_TRUST = 5, 10
RESAMPLES = 2000

Array = NDArray[Any]
Interval = tuple[float, float]
Tasks = Sequence[Array]
"""The scores of each task's runs, along the last axis."""


def interquartile_mean(scores: ArrayLike) -> Any:
    """The mean along the last axis, after dropping floor(n / 4) scores from each end."""
    ordered = np.sort(scores, axis=-1)
    count = ordered.shape[-1]
    return ordered[..., count // 4 : count - count // 4].mean(axis=-1)


def _draws(count: int, stream: int) -> Array:
    return np.random.default_rng(stream).integers(count, size=(RESAMPLES, count))


@functools.lru_cache(maxsize=16)
def _rank_weights(count: int, stream: int) -> Array:
    """For each resample, the weight in its interquartile mean of each score, from the lowest up."""
    middle = np.sort(_draws(count, stream))[:, count // 4 : count - count // 4]
    cells = middle + count * np.arange(RESAMPLES)[:, None]
    return np.bincount(cells.ravel(), minlength=RESAMPLES * count).reshape(RESAMPLES, count) / middle.shape[1]


def _resampled_means(scores: ArrayLike, stream: int = 0) -> Array:
    ordered = np.sort(scores, axis=-1)
    offsets = ordered - ordered[..., :1]  # So that equal scores give exactly that score.
    return ordered[..., :1] + offsets @ _rank_weights(ordered.shape[-1], stream).T


def _ends(resampled: Array) -> Any:
    low, high = np.percentile(resampled, [2.5, 97.5], axis=-1)
    return (low, high) if low.ndim else (float(low), float(high))


def bootstrap_interval(scores: ArrayLike) -> Any:
    """Of the interquartile mean along the last axis. None if there are so few scores that it would mislead."""
    return _ends(_resampled_means(scores)) if np.shape(scores)[-1] >= LEAST_FOR_INTERVAL else None


def mean_interval(scores: Array) -> Any:
    """The same for the plain mean."""
    count = scores.shape[-1]
    return _ends(scores @ _shares(count, (0, 0)).T) if count >= LEAST_FOR_INTERVAL else None


def difference_interval(scores: list[float], baseline: list[float]) -> Interval | None:
    if min(len(scores), len(baseline)) < LEAST_FOR_INTERVAL:
        return None
    return _ends(_resampled_means(scores) - _resampled_means(baseline, stream=1))


def stratified_interval(statistic: Callable[[Tasks], Array], tasks: Tasks) -> Any:
    if min(map(len, tasks)) < LEAST_FOR_INTERVAL:
        return None
    resampled = [np.sort(scores)[_draws(len(scores), stream)] for stream, scores in enumerate(tasks)]
    return _ends(np.moveaxis(statistic(resampled), 0, -1))


def pooled_interquartile_mean(tasks: Tasks) -> Array:
    """Of all the runs. Each task weighs the same, however many runs it has."""
    scores = np.concatenate(tasks, axis=-1)
    count, order = scores.shape[-1], np.argsort(scores, axis=-1)
    weights = np.concatenate([np.full(task.shape[-1], count / len(tasks) / task.shape[-1]) for task in tasks])[order]
    kept = np.diff(np.clip(weights.cumsum(axis=-1), count // 4, count - count // 4), axis=-1, prepend=count // 4)
    return (np.take_along_axis(scores, order, axis=-1) * kept).sum(axis=-1) / kept.sum(axis=-1)


def mean_of_tasks(tasks: Tasks) -> Array:
    return np.mean([task.mean(axis=-1) for task in tasks], axis=0)


def median_of_tasks(tasks: Tasks) -> Array:
    return np.median([task.mean(axis=-1) for task in tasks], axis=0)


def optimality_gap(tasks: Tasks) -> Array:
    """The mean shortfall from 1."""
    return 1 - mean_of_tasks([task.clip(max=1) for task in tasks])


def profile(tasks: Tasks, thresholds: Array) -> Array:
    """The share of runs that score above each threshold."""
    shares = [mean_of_tasks([task > threshold for task in tasks]) for threshold in thresholds]
    return np.stack(shares, axis=-1)


def improvement(ours: Tasks, theirs: Tasks) -> tuple[float, Interval | None]:
    """The chance that a run of ours beats one of theirs on a task picked at random, with ties as half."""
    chances, resampled = [], []
    for task, (first, second) in enumerate(zip(ours, theirs, strict=True)):
        wins = (np.sign(np.sort(first)[:, None] - np.sort(second)) + 1) / 2
        left, right = (_shares(count, (task, side)) for side, count in enumerate(wins.shape))
        chances.append(wins.mean())
        resampled.append(((left @ wins) * right).sum(axis=1))
    enough = min(map(len, (*ours, *theirs))) >= LEAST_FOR_INTERVAL
    return float(np.mean(chances)), _ends(np.mean(resampled, axis=0)) if enough else None


@functools.lru_cache(maxsize=16)
def _shares(count: int, stream: tuple[int, int]) -> Array:
    """How much of each resample each run makes up."""
    return np.random.default_rng(stream).multinomial(count, np.full(count, 1 / count), RESAMPLES) / count
