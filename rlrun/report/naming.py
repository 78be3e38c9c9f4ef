"""Which settings tell groups apart, and what to call each group."""

from collections import Counter, defaultdict
from dataclasses import dataclass

from rlrun.keys import Values
from rlrun.report.stored import StoredRun, as_text
from rlrun.report.text import label


@dataclass(frozen=True)
class Names:
    settings: Values  # All that tell the group from the others on its task.
    chosen: Values  # Those of them that the user gave, as opposed to a preset.
    methods: list[str]  # What it goes by, on every task. Variants that came out the same give it several.


def name_groups(groups: list[list[StoredRun]]) -> list[Names]:
    """A method is a variant, or else the explicit overrides that matter on any task, with whatever else it takes."""
    telling = _telling_keys([runs[0].settings for runs in groups])
    anywhere = set[str]().union(*telling.values())
    found = []
    for runs in groups:
        settings = runs[0].settings
        given = {"algo"}.union(*(run.explicit for run in runs))
        variants = sorted({name for run in runs for name in run.variants})
        own = {key: value for key, value in settings.items() if key in telling[settings["task"]]}
        chosen = {key: value for key, value in settings.items() if key in given & anywhere}
        found.append(Names(own, chosen, variants))
    tasks = [runs[0].settings["task"] for runs in groups]
    varied = _varied_within_variants(found, tasks)
    plain = [
        [
            f"{variant} {label({k: v for k, v in names.chosen.items() if k in varied})}".strip()
            for variant in names.methods
        ]
        or [label(names.chosen) or label({"algo": runs[0].settings.get("algo")})]
        for names, runs in zip(found, groups, strict=True)
    ]
    clashes: dict[tuple[str, str], list[Values]] = defaultdict(list)
    for task, methods, names in zip(tasks, plain, found, strict=True):
        for method in methods:
            clashes[task, method].append(names.settings)
    return [
        Names(
            names.settings, names.chosen, [_apart(method, names.settings, clashes[task, method]) for method in methods]
        )
        for task, methods, names in zip(tasks, plain, found, strict=True)
    ]


def _differing(groups: list[Values]) -> set[str]:
    """A key that some algorithms merely lack does not count. A task's parameter that is left unset does."""
    params = dict.fromkeys(key for settings in groups for key in settings if key.startswith("env.params."))
    pairs = {(key, as_text(value)) for settings in groups for key, value in (params | settings).items()}
    return {key for key, count in Counter(key for key, _ in pairs).items() if count > 1}


def _telling_keys(groups: list[Values]) -> dict[str, set[str]]:
    by_task = defaultdict(list)
    for settings in groups:
        by_task[settings["task"]].append(settings)
    always = {"algo"} & _differing(groups)
    return {task: always | _differing(members) for task, members in by_task.items()}


def _varied_within_variants(found: list[Names], tasks: list[str]) -> set[str]:
    """The axes that variants were crossed with."""
    members = defaultdict(list)
    for names, task in zip(found, tasks, strict=True):
        for variant in names.methods:
            members[task, variant].append(names.chosen)
    return set[str]().union(*map(_differing, members.values()))


def _apart(method: str, settings: Values, namesakes: list[Values]) -> str:
    if len(namesakes) == 1:
        return method
    keys = {key for other in namesakes for key in other if any(other[key] != each.get(key) for each in namesakes)}
    return f"{method} {label({key: value for key, value in settings.items() if key in keys})}".strip()
