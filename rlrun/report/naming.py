"""Which settings tell groups apart, and what to call each group."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace

from rlrun.keys import Values
from rlrun.report.stored import StoredRun, as_text
from rlrun.report.text import label

OF_THE_TASK = {"task", "task_source_hash", "steps", "schedule_steps", "env", "eval", "stop"}
"""Each task may have its own of these, for all its groups, without that making them other methods."""


@dataclass(frozen=True)
class Names:
    task: str
    settings: Values  # All that tell the group from the others on its task.
    chosen: Values  # The user's own overrides, as far as they tell it from any other.
    methods: list[str]  # What it goes by, on every task. Variants that came out the same give it several.


def name_groups(groups: list[list[StoredRun]]) -> list[Names]:
    """A method is a variant with the axes that cross it, or else the explicit overrides."""
    every = [runs[0].settings | {"tuned": _preset_asked_for(runs)} for runs in groups]
    within = {task: _differing(own) for task, own in _gathered((each["task"], each) for each in every).items()}
    between = {key for key in _differing(every) if key.partition(".")[0] not in OF_THE_TASK}
    matter, found = between.union(*within.values()), []
    for runs, settings in zip(groups, every, strict=True):
        telling = (within[settings["task"]] | ({"algo"} & between)) - {"tuned"}
        given = {"algo"}.union(*(run.explicit for run in runs)) - ({"tuned"} if settings["tuned"] == "auto" else set())
        variants = sorted({name for run in runs for name in run.variants})
        found.append(Names(settings["task"], _only(settings, telling), _only(settings, given & matter), variants))

    crossed = _crossed_with_variants(found)
    for index, (names, settings) in enumerate(zip(found, every, strict=True)):
        methods = [f"{variant} {label(_only(names.chosen, crossed))}".strip() for variant in names.methods]
        found[index] = replace(names, methods=methods or [label(names.chosen or _only(settings, {"algo"}))])
    namesakes = _gathered(((names.task, method), names.settings) for names in found for method in names.methods)
    return [
        replace(names, methods=[_apart(each, names.settings, namesakes[names.task, each]) for each in names.methods])
        for names in found
    ]


def _preset_asked_for(runs: list[StoredRun]) -> str:
    run, values = runs[0], runs[0].settings
    named = run.config.get("tuned") if "tuned" in run.explicit else "auto"
    return "auto" if named == f"{values.get('algo')}/{values['task']}" else str(named)


def _only(settings: Values, keys: set[str]) -> Values:
    return {key: value for key, value in settings.items() if key in keys}


def _gathered(pairs: Iterable[tuple[object, Values]]) -> dict[object, list[Values]]:
    lists = defaultdict(list)
    for key, values in pairs:
        lists[key].append(values)
    return lists


def _differing(groups: list[Values]) -> set[str]:
    """A key that some algorithms merely lack does not count. A task's parameter that is left unset does."""
    params = dict.fromkeys(key for settings in groups for key in settings if key.startswith("env.params."))
    pairs = {(key, as_text(value)) for settings in groups for key, value in (params | settings).items()}
    return {key for key, count in Counter(key for key, _ in pairs).items() if count > 1}


def _crossed_with_variants(found: list[Names]) -> set[str]:
    variants = _gathered((variant, names.chosen) for names in found for variant in names.methods)
    return set[str]().union(*map(_differing, variants.values()))


def _apart(method: str, settings: Values, namesakes: list[Values]) -> str:
    keys = {key for other in namesakes for key in other if any(other[key] != each.get(key) for each in namesakes)}
    return f"{method} {label(_only(settings, keys))}".strip()
