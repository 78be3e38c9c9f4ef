"""What a score means on each task. These are fixed, so that adding a run to a report changes no other's figures."""

import math
from dataclasses import dataclass

from rlrun.errors import BadInput, suggest


@dataclass(frozen=True)
class Scale:
    """A normalised score is 0 at `low`, about what a random policy gets, and 1 at `high`, about the best there is."""

    low: float
    high: float
    solved: float


SCALES = {
    "CartPole-v1": Scale(0, 500, 475),
    "Acrobot-v1": Scale(-500, -60, -100),
    "MountainCar-v0": Scale(-200, -95, -110),
    "MountainCarContinuous-v0": Scale(0, 100, 90),
    "Pendulum-v1": Scale(-1200, -140, -200),
    "LunarLander-v3": Scale(-200, 300, 200),
}


def by_task(option: str, texts: list[str], form: str, tasks: set[str]) -> dict[str, tuple[float, ...]]:
    """From the values of an option, each [TASK=]FORM. One without a task is for all."""
    given: dict[str, tuple[float, ...]] = {}
    for text in sorted(texts, key=lambda text: "=" in text):
        task, _, numbers = text.rpartition("=")
        if task and task not in tasks:
            raise BadInput(f"{option} {text}: there are no runs of {task}. {suggest(task, tasks)}")
        try:
            values = tuple(map(float, numbers.split(":")))
        except ValueError:
            values = ()
        if (
            len(values) != len(form.split(":"))
            or not all(map(math.isfinite, values))
            or list(values) != sorted({*values})
        ):
            raise BadInput(f"{option} {text} must have the form {form} or TASK={form}.")
        given |= dict.fromkeys([task] if task else tasks, values)
    return given
