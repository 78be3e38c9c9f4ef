"""The values of a task's varied parameters in each environment's episode."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, Protocol

import numpy as np

from rlrun.contract.batch import Batch
from rlrun.jit import Array, Random, Saved, Spaced, compiled, kernel, zeros

PREFIX = "param_"
STREAM = -2


class Lesson(Protocol):
    @property
    def ranges(self) -> Sequence[tuple[Any, Any]]: ...
    @property
    def mean(self) -> float: ...
    @property
    def deviation(self) -> float: ...


def notes_for(names: Any) -> tuple[tuple[str, Any], ...]:
    return tuple((PREFIX + name, np.float64) for name in names)


@compiled
class Draws:
    """A value follows from the episode's seed and its parameter's lesson, which is the last until someone sets it."""

    batch: Batch
    values: Saved[Array]  # [environment, parameter]
    noted: Spaced
    lessons: Saved[Array]
    drawn_in: Saved[Array]  # The lesson of each value.
    replays: bool  # The caller writes the values.
    whole: Array
    ranges: Array  # [parameter, lesson, range]: low, high, and the share of the draws up to and with it.
    gaussians: Array  # [parameter, lesson]: mean and deviation.
    random: Random

    def __init__(self, batch: Batch, lessons: Mapping[str, Sequence[Lesson]], whole: Sequence[bool]) -> None:
        self.batch, self.names, self.whole, self.replays = batch, list(lessons), np.array(whole, bool), False
        shape, first = (batch.size, len(lessons)), batch.records[PREFIX + self.names[0]]
        self.values, self.drawn_in, self.random = zeros(shape, np.float64), zeros(shape, np.int64), Random(0)
        self.noted = np.lib.stride_tricks.as_strided(first, shape, (batch.records.itemsize, first.itemsize))
        self.last_lessons = np.array([len(each) - 1 for each in lessons.values()])
        self.lessons = self.last_lessons.copy()
        widest = max(len(lesson.ranges) for each in lessons.values() for lesson in each)
        self.ranges = np.ones((len(lessons), self.lessons.max() + 1, widest, 3))
        self.gaussians = np.zeros((*self.ranges.shape[:2], 2))
        for param, each in enumerate(lessons.values()):
            for number, lesson in enumerate(each):
                ends = np.array(lesson.ranges, float)
                widths = ends[:, 1] - ends[:, 0] + whole[param]
                shares = np.cumsum(widths if widths.any() else np.ones(len(ends)))
                self.ranges[param, number, : len(ends)] = np.column_stack([ends, shares / shares[-1]])
                self.gaussians[param, number] = lesson.mean, lesson.deviation

    @kernel
    def draw_starting(self) -> None:
        for i in range(0 if self.replays else self.batch.starts):
            row = self.batch.starting[i]
            for param in range(len(self.lessons)):
                self.random.restart(self.batch.episode_seed[row], STREAM - param)
                self.values[row, param] = self._draw(param, self.lessons[param])
                self.drawn_in[row, param] = self.lessons[param]

    def _draw(self, param: int, lesson: int) -> float:
        ranges, share, chosen = self.ranges[param, lesson], self.random.random(), 0
        while share >= ranges[chosen, 2]:
            chosen += 1
        low, high, deviation = ranges[chosen, 0], ranges[chosen, 1], self.gaussians[param, lesson, 1]
        if deviation == 0:
            value = self.random.uniform(low, high + self.whole[param])
            return np.floor(value) if self.whole[param] else value
        value = math.inf
        while not low <= value <= high:
            value = self.gaussians[param, lesson, 0] + deviation * self.random.normal()
        return np.rint(value) if self.whole[param] else value

    @kernel
    def note(self) -> None:
        """Before a step, for the logs, which look once the rows that end have drawn anew."""
        for row in range(self.batch.size):
            for param in range(len(self.lessons)):
                self.noted[row, param] = self.values[row, param]
