"""The numbers in environments' `info`, summed between two rows of metrics."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

Sums = dict[str, list[float]]
"""A total and a count, by name."""
NUMBERS = int, float, np.integer, np.floating, np.bool_
MOST_NAMES = 100


def add_info(sums: Sums, info: Mapping[Any, Any], prefix: str = "") -> None:
    for key, value in info.items():
        if isinstance(value, NUMBERS) or (isinstance(value, np.ndarray) and isinstance(value[()], NUMBERS)):
            add(sums, f"{prefix}{key}", float(value), 1)
        elif isinstance(value, dict):
            add_info(sums, value, f"{prefix}{key}_")


def add(sums: Sums, name: str, total: float, count: float) -> None:
    if known := sums.get(name):
        known[0] += total
        known[1] += count
    elif len(sums) < MOST_NAMES:
        sums[name] = [total, count]


def means(each: Iterable[Sums]) -> dict[str, float]:
    joined: Sums = {}
    for sums in each:
        for name, (total, count) in sums.items():
            add(joined, name, total, count)
    return {name: total / count for name, (total, count) in joined.items()}
