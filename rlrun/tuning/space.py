"""The ranges that a study searches, and the settings that it holds fixed."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from hydra.core.override_parser.types import IntervalSweep, RangeSweep

from rlrun.config.compose import compose, compose_run
from rlrun.config.design import Axes, Design, axes_of, values_of
from rlrun.config.library import Library
from rlrun.config.overrides import in_grammar
from rlrun.config.schema import Config
from rlrun.errors import BadInput
from rlrun.keys import Values, as_overrides

MOST_CHOICES = 1000
HELD = "task", "seed", "output", "threads", "variant", "trial", "eval", "stop", "record", "checkpoint", "listeners"
"""These say what is measured and how, so a search cannot vary them."""


@dataclass(frozen=True)
class Range:
    """Either `choices`, or the numbers from `low` to `high`."""

    choices: list[Any] | None = None
    low: float = 0
    high: float = 0
    step: int | None = None  # Only whole numbers have one.
    log: bool = False

    @property
    def extremes(self) -> list[Any]:
        return self.choices or [self.low, self.high]

    def draw(self, trial: Any, key: str) -> Any:
        if self.choices:  # Optuna stores only plain values, and a choice can be a list.
            return json.loads(trial.suggest_categorical(key, list(map(json.dumps, self.choices))))
        if self.step:
            return trial.suggest_int(key, int(self.low), int(self.high), step=self.step, log=self.log)
        return trial.suggest_float(key, self.low, self.high, log=self.log)

    def parameter_for(self, value: Any) -> Any:
        """How Optuna would store the value, or None if it is outside."""
        if self.choices:
            return next((json.dumps(choice) for choice in self.choices if choice == value), None)
        inside = isinstance(value, int | float) and self.low <= value <= self.high
        return value if inside and not (self.step and (value - self.low) % self.step) else None


@dataclass(frozen=True)
class Space:
    fixed: Values
    ranges: dict[str, Range]

    def config(self, drawn: Values, library: Library) -> Config:
        """A drawn value that the others make irrelevant is dropped."""
        return compose(self.fixed | as_overrides(drawn), library).config

    def corners(self) -> Iterator[Values]:
        """Each choice and each end of a range, with the rest at their first."""
        first = {key: each.extremes[0] for key, each in self.ranges.items()}
        return (first | {key: value} for key, each in self.ranges.items() for value in each.extremes)

    def starting_point(self, library: Library) -> dict[str, Any]:
        """What a run has without tuning, as far as that lies in the ranges."""
        values = as_overrides(self.config({}, library).to_tree())
        parameters = {key: each.parameter_for(values.get(key)) for key, each in self.ranges.items()}
        return {key: value for key, value in parameters.items() if value is not None}


def space_of(design: Design, library: Library) -> Space:
    if len(design.grids) > 1:
        raise BadInput("A study tunes one experiment and one variant. Pick it with variant=NAME.")
    space = _read(design.grids[0], library)
    if not space.ranges:
        space = _default_space(space.fixed, library)
    for key in space.ranges:
        if key.partition(".")[0] in HELD:
            raise BadInput(f"{key} cannot be tuned. Give it one value. --seeds sets the number of seeds in a trial.")
    corners = [compose(space.fixed | as_overrides(corner), library) for corner in space.corners()]
    for key in set.intersection(*(set(corner.ignored) for corner in corners)):
        raise BadInput(corners[0].ignored[key])
    trees = [as_overrides(corner.config.to_tree()) for corner in corners]
    whole = {key for key in space.ranges if any(type(tree.get(key)) is int for tree in trees)}
    return Space(
        space.fixed,
        {key: replace(each, step=each.step or 1) if key in whole else each for key, each in space.ranges.items()},
    )


def _default_space(fixed: Values, library: Library) -> Space:
    config = compose_run(fixed, library)
    algo = config.names["algo"]
    if not (file := library.find("search", algo)):
        raise BadInput(f"algo={algo} has no default ranges. Give some, such as 'env.params.size=interval(1,2)'.")
    ranges = _read(axes_of(library.read(file).get("sweep"), str(file)), library).ranges
    if not (free := {key: each for key, each in ranges.items() if key not in config.explicit}):
        raise BadInput(
            "Every default range has been given a value. Give a range, such as 'algo.lr=interval(1e-4,1e-2)'."
        )
    return Space(fixed, free)


def _read(axes: Axes, library: Library) -> Space:
    fixed: Values = {}
    ranges = {}
    for key, axis in axes.items():
        if numbers := _numbers(key, axis):
            ranges[key] = numbers
        elif len(values := values_of(key, axis, library)) > MOST_CHOICES:
            raise BadInput(f"{key} can have at most {MOST_CHOICES:,} choices. Use interval(LOW,HIGH).")
        elif len(values) > 1:
            ranges[key] = Range(values)
        else:
            fixed |= as_overrides({key: values[0]})
    return Space(fixed, ranges)


def _numbers(key: str, axis: str | list[Any]) -> Range | None:
    parsed = in_grammar(key, axis) if isinstance(axis, str) else None
    sweep: Any = parsed and parsed.value()
    match sweep:
        case IntervalSweep(start=int() | float() as low, end=int() | float() as high):
            found = Range(None, low, high, 1 if isinstance(low, int) else None, "log" in sweep.tags)
        case RangeSweep(start=int(first), stop=int(end), step=int(step)) if (
            step and (values := range(first, end, step))[1:]
        ):
            low, high = sorted((values[0], values[-1]))
            found = Range(None, low, high, abs(values.step), "log" in sweep.tags)
        case _:
            return None
    for tag in sweep.tags - {"log"}:
        raise BadInput(f"{key}={axis}: the only tag is log, not {tag}.")
    if not found.low < found.high:
        raise BadInput(f"{key}={axis} must go from a lower number to a higher one.")
    if found.log and (found.low <= 0 or (found.step or 1) > 1):
        raise BadInput(f"{key}={axis}: a log range must start above 0, and have no step.")
    return found
