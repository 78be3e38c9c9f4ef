"""A seeded covering array of the table of combinations, and the settings of each of its rows."""

import functools
import itertools
import random
from pathlib import Path

from rlrun.config.combinations import combine, completions, traits
from rlrun.config.schema import settings_class
from rlrun.settings import fields_of
from tests.combinations.tasks import LENGTH

TASKS = Path(__file__).with_name("tasks.py")
SEED = 0
NAMED = {trait.name: trait for trait in traits()}
PAIRS = [pair for pair in itertools.combinations(traits(), 2) if pair[0].axis != pair[1].axis]
ALLOWED = [pair for pair in PAIRS if combine(*pair)]
FORBIDDEN = sorted({*PAIRS} - {*ALLOWED}, key=repr)
UNTESTED = [(NAMED["env=envpool"], NAMED[kind]) for kind in ("multi-discrete", "multi-binary", "unbounded")]
"""EnvPool takes no task of ours."""
STEPS = 64
SMALL = {"batch_size": 8, "learning_starts": 16, "train_every": 8, "rollout": 4, "epochs": 1, "quantiles": 4}
SWITCHES = {
    "samplers": {"env.params.lean": {"uniform": [0.0, 0.5]}},
    "curricula": {"env.params.pay": {"lessons": [{"value": 1.0, "progress": 0.5}, {"value": 2.0}]}},
    "opponent": {"opponent": "random"},
    "stacking": {"pipeline.stack": 2},
    "memory": {"net.memory_size": 8, "net.sequence": 4},
    "bfloat16": {"net.precision": "bfloat16"},
    "normalize.obs": {"normalize.obs": True},
    "normalize.reward": {"normalize.reward": True},
    "cloning": {"demos": "shown", "imitation.cloning": 0.5},
    "prefill": {"demos": "shown", "imitation.prefill": True},
    "gail": {"demos": "shown", "reward.gail": 1},
    "curiosity": {"reward.curiosity": 1},
    "rnd": {"reward.rnd": 1},
    "init_from": {"init_from": "parent"},
    "net=resnet": {"net.channels": [16]},
    "trainer=async": {"trainer.workers": 2},
}


def names(row):
    return {trait.name for trait in row}


def convolves(row):
    return any("pictures" in trait.tags for trait in row)


def has_a_task(row):
    """A compiled task shows one array, and the pictures in EnvPool are those of Atari."""
    on = names(row)
    if any(on >= names(pair) for pair in UNTESTED):
        return False
    if convolves(row) and "normalize.obs" in on and on & {"env=batched", "env=envpool"}:
        return False
    return not (convolves(row) and on >= {"env=envpool", "continuous"})


def completed(chosen):
    """With env=gym where it can be, since a Python pool needs no loop compiled."""
    among = sorted(traits(), key=lambda trait: trait.name != "env=gym")
    return next(filter(has_a_task, completions(chosen, among)), None) if has_a_task(chosen) else None


@functools.cache
def covering_rows():
    """Each starts from a pair that is still missing, and takes on the traits that bring the most of the others."""
    missing = [pair for pair in ALLOWED if pair not in UNTESTED]
    random.Random(SEED).shuffle(missing)
    missing = dict.fromkeys(map(frozenset, sorted(missing, key=lambda pair: pair[1].axis != "env")))
    rows = []
    while missing:
        row, candidates = sorted(next(iter(missing)), key=traits().index), list(traits())
        while gains := {
            new: gain for new in candidates if (gain := sum(frozenset((new, old)) in missing for old in row))
        }:
            best = max(gains, key=gains.get)
            candidates.remove(best)
            if combine(*row, best) and completed([*row, best]):
                row.append(best)
        rows.append(row := sorted(completed(row), key=traits().index))
        for pair in itertools.combinations(row, 2):
            missing.pop(frozenset(pair), None)
    return rows


def row_with(pair):
    """A run that has a forbidden pair, and is otherwise as plain and as sound as it can be."""
    if row := next(completions(pair), None):
        return row
    one, other = pair
    return [other, *(trait for trait in next(completions([one])) if trait.axis != other.axis)]


def task_of(row):
    """The settings that choose it. A pool that has no such task is given the compiled one."""
    on, axes = names(row), {trait.axis: trait.name for trait in row}
    pool = axes["env"].removeprefix("env=")
    values = {"env.name": pool, "env.num_envs": 2, "env.max_steps": LENGTH}
    values |= {
        key: value for name in on & {"samplers", "curricula", "stacking"} for key, value in SWITCHES[name].items()
    }
    of_the_task = [
        trait for trait in row if trait.axis in ("env", "actions", "legal", "game") or "pictures" in trait.tags
    ]
    own = combine(*of_the_task)
    if own and pool == "weiss":
        return values | {"task": "weiss", "env.params.no_progress_penalty": 1}  # Or a short game would pay nothing.
    if own and pool == "envpool":
        if convolves(row):
            return values | {
                "task": "Pong-v5",
                "env.params.stack_num": 1,
                "env.params.img_height": 36,
                "env.params.img_width": 36,
            }
        return values | {"task": "CartPole-v1" if "discrete" in on else "Pendulum-v1"}
    python = {"gym": f"{TASKS}:GymSolo", "pettingzoo": f"{TASKS}:zoo_duel"}
    params = {"actions": axes["actions"], "legal": axes.get("legal", ""), "picture": convolves(row)}
    params |= {"mixed": True} if convolves(row) and "normalize.obs" in on else {}
    task = python[pool] if own and pool in python else "Duel" if "game" in axes else "Solo"
    return values | {"task": task} | {f"env.params.{name}": value for name, value in params.items()}


def settings_of(row):
    """Options are given as GROUP.name, which spares Hydra a composition for each row."""
    on, axes = names(row), {trait.axis: trait.name for trait in row}
    values = {f"{axis}.name": name.partition("=")[2] for axis, name in axes.items() if "=" in name}
    algo = settings_class("algo", values["algo.name"])
    values |= {"tuned": "none", "steps": STEPS, "threads": 1, "eval.episodes": 2, "eval.every": 0}
    values |= {f"algo.{name}": value for name, value in SMALL.items() if name in fields_of(algo)}
    values |= {key: value for name in sorted(on & SWITCHES.keys()) for key, value in SWITCHES[name].items()}
    if "memory" in on:
        values["net.memory"] = "lstm" if "discrete" in on and "game" not in axes else "gru"
    if "net" in algo.uses:
        values = {"net.hidden": [32], "normalize.obs": False} | values
    if "basis" in algo.uses:
        values |= {"basis.name": "tiles", "basis.tilings": 2, "basis.size": 32, "basis.low": [-9], "basis.high": [9]}
    if "demos" in values:
        off = {"imitation.cloning": 0} if algo.clones else {}
        values = off | ({"imitation.prefill": False} if algo.takes_prefill else {}) | values
    if algo.imitates:
        values.pop("imitation.cloning", None)
    if "function" in fields_of(algo):
        rule = {"discrete": "first_legal", "unbounded": "continuous"}.get(axes["actions"], axes["actions"])
        rule = "torque" if on >= {"env=envpool", "continuous"} else rule.replace("-", "_")
        values["algo.function"] = f"{TASKS}:{rule}"
    return values | task_of(row)
