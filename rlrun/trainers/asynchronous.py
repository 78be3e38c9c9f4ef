"""`trainer=async` (Mnih et al., 2016). Each worker is an ordinary learner, but for its optimiser."""

import math
import statistics
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass
from typing import Any, Literal, cast

from rlrun import machine
from rlrun.algos.agent import Weights
from rlrun.contract import Batch
from rlrun.jit import Array, compiled, copy, kernel, zeros
from rlrun.jit.lock import Lock
from rlrun.jit.memory import CACHE_LINE
from rlrun.jit.system import add, load, spin, store
from rlrun.jit.team import Team
from rlrun.nets.optimizers import Optimizer
from rlrun.nets.parameters import Parameters
from rlrun.settings import setting
from rlrun.stages import Stages
from rlrun.trainers.loop import Alarm, run_slice
from rlrun.trainers.trainer import Lane, Trainer, TrainerSettings

LEAST_LEAD = 32
"""A worker may be this many steps ahead of the slowest, or two rollouts if that is more."""


@dataclass
class Settings(TrainerSettings):
    """Threads, each with its own environments, apply their gradients to one network. With a2c, this is A3C."""

    excludes = "game", "teaching", "curricula"
    why_inexact = "trainer=async applies gradients in the order that its threads finish them"

    workers: int | Literal["auto"] = setting(
        "auto", "Threads, which divide env.num_envs. auto is one for each core, and at least 2.", least=1, most=1024
    )

    def fit(self, num_envs: int) -> None:
        if self.workers == "auto":
            self.workers = min(num_envs, max(2, machine.cores()))

    def lanes(self) -> int:
        return int(self.workers)

    def trainer(self, lanes: list[Lane], team: Team) -> Trainer:
        return Asynchronous(lanes)


@compiled
@dataclass
class SharedOptimizer:
    """Stands in for a worker's own: it hands in that worker's gradient, and brings back the newest weights."""

    parameters: Parameters
    central: Optimizer
    lock: Lock

    @kernel
    def step(self, run_step: int) -> float:
        self.lock.acquire()
        copy(self.central.parameters.gradient, self.parameters.gradient)
        norm = self.central.step(run_step)
        copy(self.parameters.values, self.central.parameters.values)
        self.lock.release()
        return norm

    def metrics(self, run_step: int) -> dict[str, float]:
        return self.central.metrics(run_step)


@compiled
class Course:
    """What the workers know of each other."""

    steps: Array
    batches: Array  # That each has stepped, on a cache line of its own.
    lead: int
    slice_over: bool

    def __init__(self, workers: int, lead: int) -> None:
        self.steps, self.batches = zeros(1, "int64"), zeros((workers, CACHE_LINE // 8), "int64")
        self.lead, self.slice_over = lead, False

    def slowest(self) -> int:
        least = load(self.batches[0], 0)
        for worker in range(len(self.batches)):
            least = min(least, load(self.batches[worker], 0))
        return least


@compiled
@dataclass
class Pace:
    """The stage that gives a worker's transitions the run's next step numbers, once it is not too far ahead.

    Without that limit, a worker that has a core would take all the steps from those that wait for one.
    """

    batch: Batch
    course: Course
    allowed: int = 0

    @kernel
    def before_step(self) -> None:
        course, own, turns = self.course, self.course.batches[self.batch.lane], 0
        while own[0] >= self.allowed and not course.slice_over:
            self.allowed, turns = course.slowest() + course.lead, spin(turns)
        store(own, 0, own[0] + 1)
        self.batch.steps = add(course.steps, 0, self.batch.asking)

    def after_step(self) -> bool:
        return False


class Asynchronous(Trainer):
    def __init__(self, lanes: list[Lane]) -> None:
        super().__init__(lanes)
        learners, lock = [cast(Any, lane.learner) for lane in lanes], Lock()
        first, rollout = learners[0].optimizer, learners[0].rollout.plan.size // lanes[0].batch.size
        self.central, self.course = first.twin(), Course(len(lanes), max(LEAST_LEAD, 2 * rollout))
        self.threads = ThreadPoolExecutor(len(lanes))
        for lane, learner in zip(lanes, learners, strict=True):
            learner.optimizer = SharedOptimizer(learner.optimizer.parameters, self.central, lock)
            learner.optimizer.parameters.values[:] = first.parameters.values
            lane.stages = Stages((Pace(lane.batch, self.course), *lane.stages.members))

    def run_slice(self, until: int, alarm: Alarm) -> None:
        if self.steps >= until:  # Only updates are left, and a worker that has none would end the slice at once.
            for lane in self.lanes:
                run_slice(lane.pool, lane.stages, lane.learner, 0, alarm)
            return
        self.course.steps[0], self.course.slice_over = self.steps, False

        def work(lane: Lane) -> None:
            try:
                lane.batch.steps = int(self.course.steps[0])
                run_slice(lane.pool, lane.stages, lane.learner, until, alarm)
            finally:
                alarm.ring()
                self.course.slice_over = True

        working = [self.threads.submit(work, lane) for lane in self.lanes[1:]]
        try:
            work(self.lanes[0])
        finally:
            wait(working)
        for worker in working:
            worker.result()

    def metrics(self) -> dict[str, float]:
        rows = [lane.learner.metrics() for lane in self.lanes]
        known = {name: [row[name] for row in rows if not math.isnan(row[name])] for name in rows[0]}
        means = {name: statistics.fmean(values or [math.nan]) for name, values in known.items()}
        return means | self.central.metrics(self.steps)

    def weights(self) -> Weights:
        return self.central.parameters.export()

    def close(self) -> None:
        self.threads.shutdown()
