"""What goes with what, gathered from the declarations of algorithms, pools and trainers.

A plan is refused by `refuse_conflicts`, and the tables of `rlrun list` and the docs come from `combine`, so the two
cannot differ.
"""

import functools
import itertools
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from rlrun.algos.agent import AlgorithmSettings
from rlrun.algos.continuous import is_bounded
from rlrun.config.schema import GROUPS, Config, settings_class
from rlrun.contract import Space, Spaces
from rlrun.envs import pipeline
from rlrun.envs.pool import OpenedTask
from rlrun.errors import BadInput

ALWAYS = "algo", "env", "actions", "trainer"
"""The axes on which every run has a trait."""


@dataclass(frozen=True, eq=False)
class Trait:
    """An option or a feature. Those on one axis are alternatives."""

    name: str
    axis: str
    words: str  # For a refusal.
    is_on: Callable[[Config, OpenedTask], object]
    suits: Callable[[type[AlgorithmSettings]], bool] = lambda _: True
    excludes: tuple[str, ...] = ()  # Other traits, by name, axis or tag.
    needs: tuple[str, ...] = ()  # The axes on which a run must then have one too.
    tags: tuple[str, ...] = ()
    advice: str = ""  # For when it is this one that rejects another.
    algo: type[AlgorithmSettings] | None = None  # If it is one.

    def __repr__(self) -> str:
        return self.name

    def rejects(self, other: "Trait") -> bool:
        named = not {other.name, other.axis, *other.tags}.isdisjoint(self.excludes)
        return named or (self.algo is not None and not other.suits(self.algo))


def _option(group: str, name: str, **more: Any) -> Trait:
    typed = f"{group}={name}"
    return Trait(typed, group, typed, lambda config, _: config.uses(group) and config.names[group] == name, **more)


def algorithm(name: str, cls: type[AlgorithmSettings]) -> Trait:
    needs = [group for group in ("net", "replay") if group in cls.uses] + ["cloning"] * cls.imitates
    return _option("algo", name, algo=cls, needs=tuple(needs))


def _pool(name: str) -> Trait:
    cls = settings_class("env", name)
    return _option("env", name, excludes=cls.excludes, needs=cls.always)


def _trainer(name: str) -> Trait:
    excludes, advice = settings_class("trainer", name).excludes, "Use trainer=sync."
    return _option("trainer", name, suits=lambda algo: name in algo.trainers, excludes=excludes, advice=advice)


def _approximator(group: str, name: str) -> Trait:
    pictures = ("pictures",) if getattr(settings_class(group, name), "convolves", False) else ()
    return _option(group, name, suits=lambda algo: group in algo.uses, tags=pictures)


def _actions(kind: str) -> Trait:
    def is_on(_: Config, task: OpenedTask) -> object:
        return task.spaces.action.kind == kind and is_bounded(task.spaces.action).all()

    return Trait(kind, "actions", f"the {kind} actions of task={{task}}", is_on, lambda algo: kind in algo.actions)


def _feature(name: str, words: str, is_on: Callable[[Config, OpenedTask], object], **more: Any) -> Trait:
    return Trait(name, more.pop("axis", name), words, is_on, **more)


def _signal(name: str, **more: Any) -> Trait:
    def is_on(config: Config, _: OpenedTask) -> bool:
        return name in config.reward.strengths

    return _feature(name, f"reward.{name}", is_on, suits=lambda algo: algo.takes_signals, tags=("teaching",), **more)


def _stacks_games() -> bool:
    """The pipeline is asked, since it must refuse while a task is being opened."""
    try:
        return bool(pipeline.Settings(stack=2).spaces(Spaces(Space.discrete(2), Space.discrete(2), seats=2)))
    except BadInput:
        return False


def _of_tasks() -> list[Trait]:
    return [
        *map(_actions, ("discrete", "multi-discrete", "multi-binary", "continuous")),
        _feature(
            "unbounded",
            "the actions of task={task}, which lack finite bounds",
            lambda _, task: not is_bounded(task.spaces.action).all(),
            axis="actions",
            suits=lambda algo: "continuous" in algo.actions and algo.takes_unbounded,
        ),
        _feature(
            "masks",
            "the masks of task={task}",
            lambda _, task: task.spaces.masked and not task.spaces.listed,
            axis="legal",
            suits=lambda algo: algo.takes_masks,
            excludes=("continuous", "unbounded"),
        ),
        _feature(
            "lists",
            "the lists of legal actions of task={task}",
            lambda _, task: task.spaces.listed,
            axis="legal",
            suits=lambda algo: algo.takes_lists,
            excludes=("multi-discrete", "multi-binary", "continuous", "unbounded"),
        ),
        _feature(
            "opponent",
            "the game task={task}",
            lambda config, task: task.spaces.seats > 1 and config.run.opponent != "self",
            axis="game",
        ),
        _feature(
            "self-play",
            "the game task={task}",
            lambda config, task: task.spaces.seats > 1 and config.run.opponent == "self",
            axis="game",
        ),
        _feature(
            "samplers",
            "a sampler in env.params",
            lambda _, task: any(each.is_random for each in task.varied.values()),
            tags=("variation",),
        ),
        _feature(
            "curricula",
            "a curriculum",
            lambda _, task: any(each.goals for each in task.varied.values()),
            tags=("variation",),
        ),
        _feature(
            "stacking",
            "pipeline.stack",
            lambda config, _: config.pipeline.stack > 1,
            excludes=() if _stacks_games() else ("game",),
        ),
    ]


def _of_learning() -> list[Trait]:
    only_cloning = "A game's demos serve only for cloning."
    return [
        _feature(
            "memory",
            "net.memory",
            lambda config, _: config.net.remembers,
            suits=lambda algo: algo.takes_memory,
            excludes=("cloning",),
            advice="Give earlier steps with pipeline.stack.",
        ),
        _feature(
            "bfloat16",
            "net.precision=bfloat16",
            lambda config, _: config.net.precision == "bfloat16",
            suits=lambda algo: "net" in algo.uses,
        ),
        _feature(
            "normalize.obs",
            "normalize.obs",
            lambda config, _: config.normalize.obs,
            suits=lambda algo: "normalize" in algo.uses,
        ),
        _feature(
            "normalize.reward",
            "normalize.reward",
            lambda config, _: config.normalize.reward,
            suits=lambda algo: "normalize" in algo.uses and not algo.imitates,
        ),
        _feature(
            "cloning",
            "the cloning of demos",
            lambda config, _: config.teacher.cloning or config.algo.imitates,
            suits=lambda algo: algo.clones or algo.imitates,
            tags=("teaching",),
        ),
        _feature(
            "prefill",
            "imitation.prefill",
            lambda config, _: config.teacher.prefills,
            suits=lambda algo: algo.takes_prefill,
            tags=("teaching",),
            excludes=("game",),
            advice=f"{only_cloning} Give imitation.prefill=false.",
        ),
        _signal("gail", excludes=("game",), advice=f"{only_cloning} Leave it out."),
        _signal("curiosity"),
        _signal("rnd"),
        _feature(
            "init_from", "init_from", lambda config, _: config.run.init_from, suits=lambda algo: algo.takes_weights
        ),
        _feature("onnx", "--onnx", lambda *_: False, suits=lambda algo: algo.exports),
    ]


@functools.cache
def _algorithms() -> list[Trait]:
    return [algorithm(name, settings_class("algo", name)) for name in GROUPS["algo"]]


@functools.cache
def traits() -> list[Trait]:
    """All that rlrun has. This imports every algorithm and pool, which a run that is not refused is spared."""
    approximators = [_approximator(group, name) for group in ("replay", "net") for name in GROUPS[group]]
    options = [*map(_pool, GROUPS["env"]), *map(_trainer, GROUPS["trainer"]), *approximators]
    return [*_algorithms(), *options, *_of_tasks(), *_of_learning()]


def traits_of(config: Config, task: OpenedTask) -> list[Trait]:
    names = config.names
    options = [algorithm(names["algo"], type(config.algo)), _pool(names["env"]), _trainer(names["trainer"])]
    options += [_approximator(group, names[group]) for group in ("replay", "net")]
    return [trait for trait in (*options, *_of_tasks(), *_of_learning()) if trait.is_on(config, task)]


def refuse_conflicts(config: Config, task: OpenedTask) -> None:
    present = traits_of(config, task)
    for one, other in itertools.permutations(present, 2):
        if not one.rejects(other):
            continue
        advice, wanted = one.advice, [other, *(trait for trait in present if trait.axis == "actions")]
        if one.algo and (able := [each.name for each in _algorithms() if not any(map(each.rejects, wanted))]):
            advice = f"These can: {', '.join(name.removeprefix('algo=') for name in able)}."
        message = f"{one.words} cannot take {other.words}. {advice}".replace("{task}", config.run.task)
        raise BadInput(re.sub("^the", "The", message).strip())


@functools.cache
def _partners(trait: Trait) -> frozenset[Trait]:
    return frozenset(
        other for other in traits() if other.axis != trait.axis and not (trait.rejects(other) or other.rejects(trait))
    )


def completions(chosen: Sequence[Trait], among: Iterable[Trait] | None = None) -> Iterator[list[Trait]]:
    """Each way to make a run of them, by adding only what a run must have. They are not checked against each other."""
    taken, partners = {trait.axis for trait in chosen}, frozenset.intersection(*map(_partners, chosen))
    free = [trait for trait in (traits() if among is None else among) if trait in partners]
    missing = [axis for axis in (*ALWAYS, *(axis for trait in chosen for axis in trait.needs)) if axis not in taken]
    if not missing:
        yield list(chosen)
    elif all(any(trait.axis == axis for trait in free) for axis in missing):
        for trait in (trait for trait in free if trait.axis == missing[0]):
            yield from completions([*chosen, trait], free)


def combine(*chosen: Trait) -> bool:
    """Whether some run can have them all. No algorithm that trainer=async takes has a replay store, for example."""
    pairs = itertools.combinations(chosen, 2)
    return all(other in _partners(one) or one in _partners(other) for one, other in pairs) and any(completions(chosen))
