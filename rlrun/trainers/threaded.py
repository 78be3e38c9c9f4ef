"""`trainer=threaded`. The learner is the ordinary one, with a lock around its store and a thread for its updates."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import cast

from rlrun.algos.agent import Agent, Wrapper
from rlrun.algos.off_policy import Cadence, ReplayLearner
from rlrun.contract import Batch
from rlrun.jit import Array, compiled, kernel, zeros
from rlrun.jit.lock import Lock
from rlrun.jit.system import NAP_MICROSECONDS, load, sleep, store
from rlrun.jit.team import Team
from rlrun.replay.ring import Ring
from rlrun.replay.store import Sample, Store
from rlrun.trainers.loop import Alarm, diverged, run_slice
from rlrun.trainers.sync import InTurn
from rlrun.trainers.trainer import Lane, Trainer, TrainerSettings

LEAST_LEAD = 64
"""The pool may be this many transitions ahead of the updates, or one round or two batches if that is more."""


@dataclass
class Settings(TrainerSettings):
    """A replay learner updates while a slow pool steps, at the same ratio of updates to steps."""

    excludes = "game", "teaching"
    why_inexact = "trainer=threaded learns and steps at the same time"

    def trainer(self, lanes: list[Lane], team: Team) -> Trainer:
        return Overlapped(lanes, team)


@compiled
class LockedReplay:
    """Stands in for a store that one thread writes while another draws."""

    replay: Store
    ring: Ring
    drawn: Sample
    lock: Lock

    def __init__(self, replay: Store) -> None:
        self.replay, self.ring, self.drawn, self.lock = replay, replay.ring, replay.drawn, Lock()

    def note_outcomes(self) -> None:
        self.lock.acquire()
        self.replay.note_outcomes()
        self.lock.release()

    def draw(self) -> None:
        self.lock.acquire()
        self.replay.draw()
        self.lock.release()

    def reprioritize(self) -> None:
        self.lock.acquire()
        self.replay.reprioritize()
        self.lock.release()


@compiled
class Relay(Wrapper):
    """The learner as the loop sees it. Where it would update, it only waits for the thread that runs `learn`."""

    batch: Batch
    cadence: Cadence
    lead: int
    stored: Array  # The steps that have reached the store.
    stepping: bool

    def __init__(self, learner: Agent, batch: Batch, cadence: Cadence) -> None:
        self.learner, self.batch, self.cadence, self.stored = learner, batch, cadence, zeros(1, "int64")
        self.lead, self.stepping = max(LEAST_LEAD, cadence.train_every, 2 * batch.size), False

    @kernel
    def observe(self) -> None:
        self.learner.observe()
        store(self.stored, 0, self.batch.steps)

    @kernel
    def wants_update(self) -> bool:
        return self.batch.steps >= self.cadence.due_at + self.lead

    @kernel
    def update(self) -> bool:
        sleep(NAP_MICROSECONDS)
        return True

    @kernel
    def learn(self) -> bool:
        while self.stepping:
            if load(self.stored, 0) < self.cadence.due_at:
                sleep(NAP_MICROSECONDS)
            elif not self.learner.update():
                return False
        return True


class Overlapped(InTurn):
    overlaps = True

    def __init__(self, lanes: list[Lane], team: Team) -> None:
        learner = cast(ReplayLearner, lanes[0].learner)
        learner.replay = cast(Store, LockedReplay(learner.replay))
        super().__init__(lanes, team)
        self.relay = Relay(self.agent, learner.batch, learner.cadence)
        self.thread = ThreadPoolExecutor(1)

    def run_slice(self, until: int, alarm: Alarm) -> None:
        if self.steps >= until:
            super().run_slice(until, alarm)
            return
        self.relay.stored[0], self.relay.stepping = self.steps, True
        learning = self.thread.submit(self._learn, alarm)
        try:
            run_slice(self.lane.pool, self.lane.stages, self.relay, until, alarm)
        finally:
            self.relay.stepping = False
            finite = learning.result()
        if not finite:
            raise diverged(self.steps)

    def _learn(self, alarm: Alarm) -> bool:
        try:
            return self.relay.learn()
        finally:
            alarm.ring()

    def close(self) -> None:
        self.thread.shutdown()
