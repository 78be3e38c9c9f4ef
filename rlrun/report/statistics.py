"""Statistics of scores over seeds."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

LEAST_FOR_INTERVAL = 5
RESAMPLES = 2000


def interquartile_mean(scores: ArrayLike) -> Any:
    """The mean along the last axis, after dropping floor(n / 4) scores from each end."""
    ordered = np.sort(scores, axis=-1)
    count = ordered.shape[-1]
    return ordered[..., count // 4 : count - count // 4].mean(axis=-1)


def bootstrap_interval(scores: list[float]) -> tuple[float, float] | None:
    """The 95% percentile interval of the interquartile mean. With too few scores it would mislead."""
    if len(scores) < LEAST_FOR_INTERVAL:
        return None
    draws = np.random.default_rng(0).choice(sorted(scores), (RESAMPLES, len(scores)))
    low, high = np.percentile(interquartile_mean(draws), [2.5, 97.5])
    return float(low), float(high)
