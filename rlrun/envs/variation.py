"""The samplers and curricula that a task's parameters can be, as the user writes them."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from rlrun.contract import Spaces
from rlrun.errors import BadInput
from rlrun.settings import build, setting

SAMPLERS = "uniform", "gaussian", "ranges"
NEAR_MISSES = "normal", "range", "lesson", "curriculum", "loguniform", "log_uniform", "multirange"
DEVIATIONS = 3
"""A Gaussian is cut off this many from its mean, or at the bounds `within`."""
MOST_LESSONS = 1000
EPISODES_TO_JUDGE = 100


@dataclass(frozen=True)
class Sampler:
    """Uniform over all of some ranges, or Gaussian within one. A constant is a range of no width."""

    ranges: list[tuple[Any, Any]]
    mean: float = 0.0
    deviation: float = 0.0

    @property
    def ends(self) -> list[Any]:
        return [end for pair in self.ranges for end in pair]


@dataclass
class Pace:
    min_episodes: int | None = setting(None, "Episodes of a lesson before it can end.", least=0)
    smoothing: float = setting(0.99, "The weight of the old mean return against each new episode's.", least=0, below=1)


@dataclass
class Goal(Pace):
    reward: float | None = setting(None, "The lesson ends when the smoothed return reaches this.")
    progress: float | None = setting(None, "Or when this share of the run's steps has been taken.", least=0, most=1)

    @property
    def least_episodes(self) -> tuple[int, int]:
        """Before its reward can end it, and before its progress can. By default only a return needs evidence."""
        return (EPISODES_TO_JUDGE, 0) if self.min_episodes is None else (self.min_episodes, self.min_episodes)


@dataclass(frozen=True)
class Varied:
    """One parameter. A plain sampler is a single lesson."""

    samplers: list[Sampler]
    goals: list[Goal]  # Of each lesson but the last.

    @property
    def ends(self) -> list[Any]:
        return [end for sampler in self.samplers for end in sampler.ends]

    def admits(self, values: Any) -> bool:
        """Whether they lie within its ends, or round from what does."""
        return bool(((math.floor(min(self.ends)) <= values) & (values <= math.ceil(max(self.ends)))).all())

    def fractional(self) -> "Varied":
        ranges = ([(float(low), float(high)) for low, high in each.ranges] for each in self.samplers)
        return replace(self, samplers=[replace(s, ranges=r) for s, r in zip(self.samplers, ranges, strict=True)])

    @property
    def is_random(self) -> bool:
        return any(len(set(sampler.ends)) > 1 for sampler in self.samplers)

    @property
    def is_whole(self) -> bool:
        return all(isinstance(end, int) for end in self.ends)


def varied_in(params: dict[str, Any]) -> dict[str, Varied]:
    """Any other mapping is a plain value."""
    mappings = {name: value for name, value in params.items() if isinstance(value, dict)}
    for name, value in mappings.items():
        for word in value.keys() - {"lessons", *SAMPLERS} if len(value) == 1 else ():
            if isinstance(value[word], list) and str(word).lower() in ("lessons", *SAMPLERS, *NEAR_MISSES):
                raise BadInput(f"env.params.{name}: {word} is no sampler. Write {', '.join(SAMPLERS)} or lessons.")
    return {
        name: _curriculum(value, key) if "lessons" in value else Varied([_sampler(value, key)], [])
        for name, value in mappings.items()
        if value.keys() & {"lessons", *SAMPLERS}
        for key in [f"env.params.{name}"]
    }


def last_values(varied: dict[str, Varied]) -> dict[str, Any]:
    """Some that the last lessons can draw."""
    return {name: each.ends[-1] for name, each in varied.items()}


def at_each_end(varied: dict[str, Varied]) -> list[dict[str, Any]]:
    return [last_values(varied) | {name: end} for name, each in varied.items() for end in dict.fromkeys(each.ends)]


def refuse_other_spaces(
    varied: dict[str, Varied], spaces: Spaces, spaces_at: Callable[[dict[str, Any]], Spaces]
) -> None:
    for values in at_each_end(varied):
        if changes := spaces_at(values).changes_from(spaces, loosely=True):
            raise BadInput(f"env.params.{' or '.join(varied)} cannot vary, since it changes the spaces: {changes}.")


def _curriculum(given: dict[str, Any], key: str) -> Varied:
    lessons, pace = given["lessons"], {name: value for name, value in given.items() if name != "lessons"}
    build(Pace, pace, f"{key}.")
    if not (isinstance(lessons, list) and 0 < len(lessons) <= MOST_LESSONS):
        raise BadInput(f"{key}.lessons must be a list of 1 to {MOST_LESSONS:,} lessons.")
    samplers, goals = [], []
    for number, lesson in enumerate(lessons):
        place, last = f"{key}.lessons[{number}]", number == len(lessons) - 1
        if not (isinstance(lesson, dict) and "value" in lesson):
            raise BadInput(f"{place} needs a value, as in {{value: 5, reward: 0.8}}.")
        own = {name: value for name, value in lesson.items() if name != "value"}
        goal = build(Goal, pace | own, f"{place}.")
        if bool(own) if last else goal.reward is None and goal.progress is None:
            advice = (
                "is the last, so it takes only a value" if last else "needs a reward or a progress at which it ends"
            )
            raise BadInput(f"{place} {advice}.")
        samplers.append(_sampler(lesson["value"], f"{place}.value"))
        goals += [] if last else [goal]
    return Varied(samplers, goals)


def _sampler(given: Any, key: str) -> Sampler:
    match given:
        case {"uniform": pair, **rest} if not rest:
            return Sampler([_range(pair, key)])
        case {"ranges": [*pairs], **rest} if 0 < len(pairs) <= MOST_LESSONS and not rest:
            return Sampler([_range(pair, key) for pair in pairs])
        case {"gaussian": [mean, deviation], **rest} if rest.keys() <= {"within"} and _number(deviation, key) > 0:
            mean, deviation = float(_number(mean, key)), float(_number(deviation, key))
            low, high = _range(rest.get("within", [mean - DEVIATIONS * deviation, mean + DEVIATIONS * deviation]), key)
            if low <= mean <= high and high - low >= deviation / 100:
                return Sampler([(low, high)], mean, deviation)
            raise BadInput(f"{key}: within must lie around the mean, and span at least a hundredth of the deviation.")
        case dict():
            raise BadInput(
                f"{key} must be {{uniform: [low, high]}}, {{ranges: [[low, high], ...]}} or "
                "{gaussian: [mean, deviation]}, which may also have within: [low, high]."
            )
    return Sampler([(_number(given, key),) * 2])


def _range(pair: Any, key: str) -> tuple[Any, Any]:
    if not (isinstance(pair, list) and len(pair) == 2 and _number(pair[0], key) <= _number(pair[1], key)):
        raise BadInput(f"{key}: a range is [low, high], not {pair}.")
    return _number(pair[0], key), _number(pair[1], key)


def _number(value: Any, key: str) -> Any:
    """Text too, since YAML reads 1e-3 as that."""
    try:
        if math.isfinite(number := float(value)) and abs(number) < 2**53:
            return (
                value if isinstance(value, int) else int(value) if str(value).strip().lstrip("+-").isdigit() else number
            )
    except (TypeError, ValueError, OverflowError):
        pass
    raise BadInput(f"{key}: {value!r} is not a finite number.")
