"""The one loop, for training and evaluation. It is compiled if the pool and the agent are, and else runs in Python."""

import threading
from collections.abc import Callable
from typing import Self

from rlrun.algos.agent import Agent
from rlrun.envs.pool import Pool
from rlrun.errors import RunFailed
from rlrun.jit import compiled, is_part, kernel
from rlrun.stages import Stages

SLICE_SECONDS = 0.1


@compiled
class Alarm:
    """Ends a slice of the loop, so that Python can draw, save and hear signals. A thread rings it."""

    rung: bool

    def __init__(self) -> None:
        self.rung, self._closed = False, threading.Event()
        self._thread = threading.Thread(target=self._keep_ringing, daemon=True)

    def ring(self) -> None:
        self.rung = True

    def rewound(self) -> Self:
        self.rung = False
        return self

    def _keep_ringing(self) -> None:
        while not self._closed.wait(SLICE_SECONDS):
            self.ring()

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closed.set()
        self._thread.join()


def advance(pool: Pool, stages: Stages, agent: Agent, until: int, alarm: Alarm) -> bool:
    """Go on until `until` steps are taken and learned from, or Python is needed. Returns false on divergence."""
    batch = pool.batch
    while not alarm.rung:
        if agent.wants_update():
            if not agent.update():
                return False
            continue
        if batch.steps >= until or batch.asking == 0:
            break
        agent.act()
        stages.before_step()
        pool.step()
        if batch.flaws:
            break
        agent.observe()
        if stages.after_step() or batch.faults:
            break
    return True


compiled_advance = kernel(advance)


def diverged(step: int) -> RunFailed:
    return RunFailed(f"learning diverged to NaN or infinity, at step {step}. Try a lower algo.lr")


def run_slice(pool: Pool, stages: Stages, agent: Agent, until: int, alarm: Alarm) -> None:
    """It ends early on a fault, and the pool must be mended before the next."""
    loop: Callable[..., bool] = compiled_advance if is_part(pool) and is_part(agent) else advance
    if not (pool.batch.flaws or loop(pool, stages, agent, until, alarm)):
        raise diverged(pool.batch.steps)
    if pool.batch.flaws:
        raise RunFailed(pool.batch.describe_flaw())
