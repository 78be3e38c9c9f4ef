"""Counts the episodes that are lost to faults, and mends their environments while `env.max_faults` allows."""

import logging
from collections.abc import Callable
from typing import Any

from rlrun.contract import Status
from rlrun.envs.pool import Pool
from rlrun.errors import RunFailed

log = logging.getLogger(__name__)

Record = dict[str, Any]


class TooManyFaults(RunFailed):
    """The parts are in a state that can be saved."""


class FaultLedger:
    def __init__(self, budget: int, count: int = 0, on_fault: Callable[[Record], None] = lambda _: None) -> None:
        self.budget, self.count, self.on_fault = budget, count, on_fault

    def settle(self, pool: Pool, evaluating: bool = False) -> None:
        batch = pool.batch
        while batch.faults:
            refusal = None
            for fault in pool.take_faults():
                self.count += 1
                env, status = batch.first_env + fault.row, Status(fault.status).name.lower()
                text = f"environment {env} {fault.what}, after step {batch.steps}" + " of an evaluation" * evaluating
                self.on_fault(
                    {"env": env, "step": batch.steps, "evaluation": evaluating, "status": status, "error": text}
                )
                if self.count <= self.budget:
                    details = f"{fault.traceback}" * (self.count == 1)
                    log.warning(
                        f"{details}Fault {self.count} of env.max_faults={self.budget}: {text}. That episode is lost."
                    )
                elif not refusal:
                    text += f", and env.max_faults={self.budget} is used up" * bool(self.budget)
                    refusal = TooManyFaults(
                        text + ". It may recur, so resume with a higher env.max_faults" * evaluating
                    )
                    refusal.add_note(fault.traceback)
            if refusal:
                raise refusal
            pool.mend()
