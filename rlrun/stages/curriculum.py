"""Moves each parameter on to its next lesson."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from rlrun.contract.draws import Draws
from rlrun.jit import Array, Saved, compiled, copy, kernel, zeros
from rlrun.stages.episodes import EpisodeLog


@compiled
class Curriculum:
    """It follows the log of episodes among the stages. Only episodes that began in a lesson count toward it."""

    draws: Draws
    log: EpisodeLog
    last_lessons: Array
    goals: Array  # [parameter, lesson]: the return, the step, the smoothing, and the least episodes for the first two.
    begun_in: Saved[Array]
    episodes: Saved[Array]
    smoothed: Saved[Array]

    def __init__(self, draws: Draws, log: EpisodeLog, goals: Sequence[Sequence[Any]], horizon: int) -> None:
        self.draws, self.log, self.last_lessons = draws, log, draws.last_lessons
        self.goals = zeros((len(goals), max(map(len, goals)), 5), np.float64)
        for param, each in enumerate(goals):
            for lesson, goal in enumerate(each):
                reward, progress = (math.inf if value is None else value for value in (goal.reward, goal.progress))
                self.goals[param, lesson] = reward, progress * horizon, goal.smoothing, *goal.least_episodes
        self.begun_in, draws.lessons[:] = np.zeros_like(draws.drawn_in), 0
        self.episodes, self.smoothed = zeros(len(goals), np.int64), zeros(len(goals), np.float64)

    @kernel
    def before_step(self) -> None:
        for env in range(len(self.begun_in)):
            copy(self.begun_in[env], self.draws.drawn_in[env])

    @kernel
    def after_step(self) -> bool:
        batch = self.draws.batch
        for env in range(batch.size):
            for param in range(len(self.episodes) if batch.completes[env] and batch.ends(env) else 0):
                if self.begun_in[env, param] == self.draws.lessons[param] < self.last_lessons[param]:
                    self._count(param, self.log.open_return[env])
        return False

    def _count(self, param: int, episode_return: float) -> None:
        """The first episodes of a lesson are weighed equally, so that the mean owes nothing to the lesson before."""
        goal = self.goals[param, self.draws.lessons[param]]
        self.episodes[param] += 1
        self.smoothed[param] += max(1 - goal[2], 1 / self.episodes[param]) * (episode_return - self.smoothed[param])
        earned = self.smoothed[param] >= goal[0] and self.episodes[param] >= goal[3]
        if earned or (self.draws.batch.steps >= goal[1] and self.episodes[param] >= goal[4]):
            self.draws.lessons[param] += 1
            self.episodes[param], self.smoothed[param] = 0, 0

    def unfinished(self) -> list[str]:
        lessons = zip(self.draws.names, self.draws.lessons, self.last_lessons, strict=True)
        return [
            f"env.params.{name} at lesson {lesson} of 0 to {last}" for name, lesson, last in lessons if lesson < last
        ]

    def metrics(self) -> dict[str, float]:
        lessons = zip(self.draws.names, self.draws.lessons.tolist(), self.last_lessons, strict=True)
        return {f"lesson_{name}": lesson for name, lesson, last in lessons if last}
