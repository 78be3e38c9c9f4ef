"""What `check` and `verify` print."""

from pathlib import Path

import numpy as np

from rlrun.api import Run
from rlrun.cli.screen import prints_as_progress
from rlrun.config.compose import compose_run
from rlrun.config.library import Library
from rlrun.config.overrides import parse
from rlrun.contract import Space
from rlrun.errors import BadInput
from rlrun.inspection.check import check
from rlrun.report.text import plain

SECTIONS = "task", "env", "pipeline", "seed", "experiment"
COMPILED_WIDTH = 256


def check_task(overrides: list[str], config_dir: Path | None) -> bool:
    given = parse(overrides)
    for key in given:
        if key.partition(".")[0] not in SECTIONS:
            raise BadInput(
                f"rlrun check learns nothing, so it takes only {', '.join(SECTIONS)} and their keys, not {key}."
            )
    config = compose_run(given, Library(config_dir))
    if "env.num_envs" not in config.explicit:
        config.env.num_envs = COMPILED_WIDTH if config.names["env"] == "batched" else vars(config.env)["workers"] or 1
    with prints_as_progress():
        found = check(config, Path.cwd())
    facts = [(field.name, _described(field.space)) for field in found.spaces.obs.fields]
    facts.append(("action", _described(found.spaces.action) + ", with masks" * found.spaces.masked))
    facts += [("seats", str(found.spaces.seats))] * (found.spaces.seats > 1)
    facts.append(("time limit", f"{found.time_limit:,} steps" if found.time_limit else "none"))
    if found.steps:
        rewards = f"rewards from {found.lowest_reward:.4g} to {found.highest_reward:.4g}"
        facts.append(("played", f"{found.steps:,} random steps, {found.episodes:,} episodes, {rewards}"))
    if found.rate:
        facts.append(("speed", f"{found.rate:,.0f} steps/s, with env.num_envs={config.env.num_envs}"))
    width = max(len(name) for name, _ in facts)
    lines = [
        f"task={config.run.task}, with env={config.names['env']}",
        *(f"{name:{width}}  {fact}" for name, fact in facts),
    ]
    lines += ["", *(f"Note: {note}" for note in found.notes), *(f"Problem: {problem}" for problem in found.problems)]
    for line in "\n".join(lines + ["No problem found."] * (not found.problems)).split("\n"):
        print(plain(line).plain)
    return not found.problems


def _described(space: Space) -> str:
    if space.kind == "discrete":
        return f"{space.counts[0]} choices"
    return f"{space.dtype}{list(space.shape)}, {space.kind}, {np.min(space.low):g} to {np.max(space.high):g}"


def verify_run(run: Run, overrides: list[str]) -> bool:
    with prints_as_progress():
        verdict = run.verify(*overrides)
    if verdict.difference:
        print(f"The first difference is at {verdict.difference}.")
    else:
        print(f"All {verdict.steps:,} recorded steps, of {verdict.episodes:,} episodes, repeat exactly.")
    return not verdict.difference
