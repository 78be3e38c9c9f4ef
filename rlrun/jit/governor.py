"""Finds how many of a team's threads are quickest, as the work and the machine's load change."""

import numpy as np

from rlrun.jit.arrays import Array
from rlrun.jit.parts import compiled
from rlrun.jit.routines import kernel
from rlrun.jit.system import nanoseconds
from rlrun.jit.team import Team

WINDOW_NANOSECONDS = 3_000_000
FIRST_PATIENCE, MOST_PATIENCE = 4, 128
"""Windows between trials. They double for as long as trials change nothing."""
SMOOTHING = 0.1
TOLL = 1.05
"""Twice the threads must be this much quicker."""


@compiled
class Governor:
    """Times the team's work in short windows, and now and then tries half or twice as many threads.

    One thread is judged by its best recent window, which is how it runs when nothing interrupts it. More threads beat
    that only on cores that are free, so runs that share a machine do not bid against each other for it.
    """

    team: Team
    sizes: Array
    costs: Array  # For each size: time for a unit of work, with the tolls. It is 0 until that size has been tried.
    chosen: int
    running: int  # Another size than the chosen one, during a trial.
    settled: bool  # The first window at a size only wakes the threads and fills their caches.
    patience: int
    waited: int
    tries_more: bool
    spent: int
    work: int

    def __init__(self, team: Team) -> None:
        most = len(team.seats)
        self.team, self.sizes = team, np.unique(np.minimum(2 ** np.arange(most.bit_length() + 1), most))
        self.costs, self.chosen, self.running = np.zeros(len(self.sizes)), len(self.sizes) - 1, len(self.sizes) - 1
        self.settled = self.tries_more = False
        self.patience, self.waited, self.spent, self.work = FIRST_PATIENCE, 0, 0, 0

    @kernel
    def start_timing(self) -> None:
        self.spent -= nanoseconds()
        self.work -= self.team.work

    @kernel
    def stop_timing(self) -> None:
        self.spent += nanoseconds()
        self.work += self.team.work
        if self.spent >= WINDOW_NANOSECONDS:
            self.judge(self.spent / max(self.work, 1))
            self.spent = self.work = 0

    @kernel
    def judge(self, time_a_unit: float) -> None:
        if not self.settled:
            self.settled = True
            return
        self._note(time_a_unit * TOLL ** float(self.running))
        best = self.chosen
        for level in range(max(self.chosen - 1, 0), min(self.chosen + 2, len(self.sizes))):
            best = level if 0 < self.costs[level] < self.costs[best] else best
        if best != self.chosen:
            self.chosen, self.patience, self.waited = best, FIRST_PATIENCE, 0
        following = self._trial() if self.waited >= self.patience else best
        self.waited += 1
        self.settled, self.running, self.team.size = following == self.running, following, self.sizes[following]

    def _note(self, cost: float) -> None:
        before = self.costs[self.running]
        if before and (self.running == self.chosen or self.running == 0):
            smoothed = before + SMOOTHING * (cost - before)
            cost = min(cost, smoothed, before * (1 + SMOOTHING / 4)) if self.running == 0 else smoothed
        self.costs[self.running] = cost

    def _trial(self) -> int:
        self.patience, self.waited = min(2 * self.patience, MOST_PATIENCE), 0
        self.tries_more = self.chosen == 0 or (not self.tries_more and self.chosen < len(self.sizes) - 1)
        return min(self.chosen + (1 if self.tries_more else -1), len(self.sizes) - 1)
