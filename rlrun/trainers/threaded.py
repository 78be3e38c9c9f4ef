"""`trainer=threaded`. The learner is the ordinary one, with a lock around its store and a thread for its updates."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import cast

from rlrun.algos.agent import Agent
from rlrun.algos.off_policy import Cadence, ReplayLearner
from rlrun.contract import Batch
from rlrun.jit import Array, compiled, kernel, zeros
from rlrun.jit.lock import Lock
from rlrun.jit.system import load, sleep, store
from rlrun.jit.team import Team
from rlrun.replay.ring import Ring
from rlrun.replay.store import Replay, Sample
from rlrun.trainers.loop import Alarm, diverged, run_slice
from rlrun.trainers.sync import InTurn
from rlrun.trainers.trainer import Lane, Trainer, TrainerSettings

LEAST_LEAD = 64
"""The pool may be this many transitions ahead of the updates, or one round or two batches if that is more."""
NAP_MICROSECONDS = 50


@dataclass
class Settings(TrainerSettings):
    """A replay learner updates while a slow pool steps, at the same ratio of updates to steps."""

    algorithms = "dqn", "qrdqn", "sac", "td3"
    why_inexact = "trainer=threaded learns and steps at the same time"

    def trainer(self, lanes: list[Lane], team: Team, last_step: int) -> Trainer:
        return Overlapped(lanes, team, last_step)


@compiled
class LockedReplay:
    """Stands in for a store that one thread writes while another draws."""

    replay: Replay
    ring: Ring
    drawn: Sample
    lock: Lock

    def __init__(self, replay: Replay) -> None:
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
class Relay(Agent):
    """The learner as the loop sees it. Where it would update, it only waits for the thread that runs `learn`."""

    learner: Agent
    batch: Batch
    cadence: Cadence
    lead: int
    stored: Array  # The steps that have reached the store.

    def __init__(self, learner: Agent, batch: Batch, cadence: Cadence) -> None:
        self.learner, self.batch, self.cadence, self.stored = learner, batch, cadence, zeros(1, "int64")
        self.lead = max(LEAST_LEAD, cadence.train_every, 2 * batch.size)

    @kernel
    def act(self) -> None:
        self.learner.act()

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
    def learn(self, alarm: Alarm) -> bool:
        while not alarm.rung:
            if load(self.stored, 0) < self.cadence.due_at:
                sleep(NAP_MICROSECONDS)
            elif not self.learner.update():
                return False
        return True


class Overlapped(InTurn):
    def __init__(self, lanes: list[Lane], team: Team, last_step: int) -> None:
        learner = cast(ReplayLearner, lanes[0].learner)
        learner.replay = cast(Replay, LockedReplay(learner.replay))
        super().__init__(lanes, team)
        self.relay, self.last_step = Relay(self.agent, learner.batch, learner.cadence), last_step
        self.thread = ThreadPoolExecutor(1)

    def owes_updates(self) -> bool:
        return self.steps >= self.last_step and super().owes_updates()

    def run_slice(self, until: int, alarm: Alarm) -> None:
        if self.steps >= self.last_step:
            super().run_slice(until, alarm)
            return
        self.relay.stored[0] = self.steps
        learning = self.thread.submit(self.relay.learn, alarm)
        learning.add_done_callback(lambda _: alarm.ring())
        try:
            run_slice(self.lane.pool, self.lane.stages, self.relay, until, alarm)
        finally:
            alarm.ring()
            finite = learning.result()
        if not finite:
            raise diverged(self.steps)

    def close(self) -> None:
        self.thread.shutdown()
