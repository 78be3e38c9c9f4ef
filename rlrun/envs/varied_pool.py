"""A compiled task whose parameters differ from one episode to the next."""

import dataclasses
from collections.abc import Callable
from typing import Any, get_type_hints

import numpy as np

from rlrun.contract import Batch
from rlrun.contract.draws import Draws
from rlrun.envs.compiled_pool import BatchedPool
from rlrun.envs.task import Task
from rlrun.envs.variation import DEVIATIONS, Varied, at_each_end, last_values, refuse_other_spaces
from rlrun.errors import BadInput
from rlrun.jit import Array, compiled
from rlrun.jit.parts import layout_of


@compiled
class Dials:
    """All environments share one task, so each row's values are written into it before that row's turn."""

    draws: Draws
    words: Array  # The task's own memory, as whole numbers.
    numbers: Array  # And as floats.
    places: Array

    def __init__(self, task: Task, draws: Draws) -> None:
        layout = layout_of(task)
        self.draws, self.words, self.numbers = draws, layout.memory[0], layout.memory[0].view(np.float64)
        self.places = np.array([layout.kind.offsets[name] for name in draws.names])

    def begin(self) -> None:
        self.draws.draw_starting()

    def note(self) -> None:
        self.draws.note()

    def turn(self, row: int) -> None:
        for param in range(len(self.places)):
            if self.draws.whole[param]:
                self.words[self.places[param]] = np.int64(self.draws.values[row, param])
            else:
                self.numbers[self.places[param]] = self.draws.values[row, param]


def extremes(cls: type, make: Callable[[dict[str, Any]], Task], varied: dict[str, Varied]) -> list[Task]:
    """The task at the last lessons' upper ends, and then at each end of each parameter."""
    hints, last = get_type_hints(cls), last_values(varied)
    for name in varied.keys() & hints.keys():
        if hints[name] not in (int, float, bool):
            raise BadInput(f"env.params.{name} is not a number, so it cannot be a sampler or a curriculum.")
    try:
        tasks = list(map(make, [last, *at_each_end(varied)]))
    except BadInput as error:
        if not any(sampler.deviation for each in varied.values() for sampler in each.samplers):
            raise
        raise BadInput(
            f"{error} A Gaussian reaches {DEVIATIONS} deviations, unless within: [low, high] says."
        ) from None
    refuse_other_spaces(varied, tasks[0].spaces(), lambda values: make(values).spaces())
    for task in tasks[1:]:
        for name in type(task)._declaration.fields.keys() - varied.keys():  # type: ignore[attr-defined]
            if not np.array_equal(getattr(task, name), getattr(tasks[0], name)):
                raise BadInput(
                    f"env.params.{' or '.join(varied)} cannot vary, since the task works {name} out from it."
                )
    return tasks


def make_varied(kind: Callable[..., BatchedPool], task: Task, varied: dict[str, Varied], batch: Batch) -> BatchedPool:
    own, hints = dataclasses.replace(task), get_type_hints(type(task))  # type: ignore[type-var]
    whole = [hints[name] is not float for name in varied]
    draws = Draws(batch, {name: each.samplers for name, each in varied.items()}, whole)
    return kind(own, batch, Dials(own, draws))
