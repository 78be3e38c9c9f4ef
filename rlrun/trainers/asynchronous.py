"""`trainer=async` (Mnih et al., 2016). Each worker is an ordinary learner, but for its optimiser."""

import math
import statistics
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass
from typing import Any, Literal, cast

from rlrun import machine
from rlrun.algos.agent import Weights
from rlrun.contract import Batch
from rlrun.errors import BadInput
from rlrun.jit import Array, compiled, copy, kernel, zeros
from rlrun.jit.lock import Lock
from rlrun.jit.system import add, load, spin
from rlrun.jit.team import Team
from rlrun.nets.optimizers import Optimizer
from rlrun.nets.parameters import Parameters
from rlrun.settings import setting
from rlrun.stages import Stages
from rlrun.trainers.loop import Alarm, run_slice
from rlrun.trainers.trainer import Lane, Trainer, TrainerSettings


@dataclass
class Settings(TrainerSettings):
    """Threads, each with its own environments, apply their gradients to one network. With a2c, this is A3C."""

    algorithms = "a2c", "nstep_q"
    why_inexact = "trainer=async applies gradients in the order that its threads finish them"

    workers: int | Literal["auto"] = setting(
        "auto", "Threads, which divide env.num_envs. auto is one for each core, and at least 2.", least=1, most=1024
    )

    def fit(self, num_envs: int) -> None:
        if self.workers == "auto":
            self.workers = min(num_envs, max(2, machine.cores()))
        if self.workers > num_envs:
            raise BadInput(f"trainer.workers={self.workers} needs as many environments. Raise env.num_envs={num_envs}.")

    def lanes(self) -> int:
        return int(self.workers)

    def trainer(self, lanes: list[Lane], team: Team, last_step: int) -> Trainer:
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
@dataclass
class SharedClock:
    """The stage that gives a worker's transitions the run's next step numbers."""

    batch: Batch
    steps: Array

    def before_step(self) -> None:
        self.batch.steps = add(self.steps, 0, self.batch.asking)

    def after_step(self) -> bool:
        return False


@kernel
def _start_together(missing: Array) -> None:
    """Otherwise the first thread to wake would take all the steps of a short slice."""
    add(missing, 0, -1)
    turns = 0
    while load(missing, 0) > 0:
        turns = spin(turns)


class Asynchronous(Trainer):
    def __init__(self, lanes: list[Lane]) -> None:
        super().__init__(lanes)
        self.clock, self.missing = zeros(1, "int64"), zeros(1, "int64")
        self.threads = ThreadPoolExecutor(len(lanes))
        learners, lock = [cast(Any, lane.learner) for lane in lanes], Lock()
        first = learners[0].optimizer
        self.central = first.twin()
        for lane, learner in zip(lanes, learners, strict=True):
            learner.optimizer = SharedOptimizer(learner.optimizer.parameters, self.central, lock)
            learner.optimizer.parameters.values[:] = first.parameters.values
            lane.stages = Stages((SharedClock(lane.batch, self.clock), *lane.stages.members))

    def run_slice(self, until: int, alarm: Alarm) -> None:
        self.clock[0], self.missing[0] = self.steps, len(self.lanes)
        gate = cast(Any, _start_together).bind(self.missing)

        def work(lane: Lane) -> None:
            try:
                lane.batch.steps = int(self.clock[0])
                gate()
                run_slice(lane.pool, lane.stages, lane.learner, until, alarm)
            finally:
                alarm.ring()

        others = [self.threads.submit(work, lane) for lane in self.lanes[1:]]
        try:
            work(self.lanes[0])
        finally:
            self.missing[0] = 0
            wait(others)
        for other in others:
            other.result()

    def metrics(self) -> dict[str, float]:
        rows = [lane.learner.metrics() for lane in self.lanes]
        known = {name: [row[name] for row in rows if not math.isnan(row[name])] for name in rows[0]}
        means = {name: statistics.fmean(values or [math.nan]) for name, values in known.items()}
        return means | self.central.metrics(self.steps)

    def weights(self) -> Weights:
        return self.central.parameters.export()

    def close(self) -> None:
        self.threads.shutdown()
