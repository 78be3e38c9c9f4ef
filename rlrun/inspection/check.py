"""`rlrun check`: plays a task at random, and holds it to the contract."""

import contextlib
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from rlrun.algos.random import RandomAgent
from rlrun.config.schema import Config
from rlrun.contract import Spaces
from rlrun.contract.batch import UNLIMITED
from rlrun.envs.pool import OpenedTask, Pool
from rlrun.errors import RunFailed
from rlrun.inspection.rehearsal import first_difference
from rlrun.jit import Array, derive_seed
from rlrun.jit.linker import working_seconds
from rlrun.stages import Stages
from rlrun.stages.trajectories import TrajectoryLog
from rlrun.trainers.loop import Alarm, run_slice
from rlrun.training.faults import FaultLedger

MOST_STEPS = 200_000
SECONDS, SECONDS_FOR_AN_ENDING, TIMING_SECONDS = 2.0, 20.0, 0.5
REPLAYED_STEPS = 2000
WIDTH = 2
"""A second environment shows up state that the two share."""


@dataclass
class Findings:
    spaces: Spaces
    time_limit: int
    steps: int = 0
    episodes: int = 0
    terminated: int = 0
    lowest_reward: float = np.inf
    highest_reward: float = -np.inf
    rate: float | None = None
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def check(config: Config, origin: Path) -> Findings:
    task = config.env.for_check().open(config.run.task, origin, config.pipeline)
    findings, first_seed = Findings(task.spaces, task.max_steps), derive_seed(config.run.seed, "checked episodes")
    try:
        opening = _play(task, first_seed, findings)
    except RunFailed as error:
        findings.problems.append(
            "\n".join([f"{str(error)[0].upper()}{str(error)[1:]}.", *getattr(error, "__notes__", ())]).rstrip()
        )
        return findings
    findings.problems += [*task.audit(), *_endless(findings)]
    if task.why_unseeded:
        findings.notes.append(f"{task.why_unseeded}, so its runs are not exact.")
    else:
        findings.problems += _unrepeatable(task, opening, first_seed)
    findings.rate = _rate(config.env.open(config.run.task, origin, config.pipeline), config.env.num_envs)
    return findings


def _slices(pool: Pool, stages: Stages, until: int) -> Iterator[None]:
    agent, ledger = RandomAgent(pool.batch), FaultLedger(0)
    with Alarm() as alarm:
        pool.start()
        while pool.batch.steps < until:
            ledger.settle(pool)
            run_slice(pool, stages, agent, until, alarm.rewound())
            yield
    ledger.settle(pool)


def _play(task: OpenedTask, first_seed: int, findings: Findings) -> dict[str, Array]:
    """Returns the first transitions."""
    batch = task.batch(WIDTH, first_seed=first_seed)
    outside: dict[str, str] = {}
    opening: list[dict[str, Array]] = []
    log = TrajectoryLog(batch, 1)
    with contextlib.closing(task.make_pool(batch)) as pool:
        began = working_seconds()
        for _ in _slices(pool, Stages((log,)), MOST_STEPS):
            rows = log.drain()
            if findings.steps < REPLAYED_STEPS and sum(each["obs"].nbytes for each in opening) < 2**26:
                opening.append({name: values.copy() for name, values in rows.items()})
            findings.steps, findings.episodes = batch.steps, findings.episodes + len(rows["final_obs"])
            findings.terminated += int(rows["terminated"].sum())
            findings.lowest_reward = rows["reward"].min(initial=findings.lowest_reward)
            findings.highest_reward = rows["reward"].max(initial=findings.highest_reward)
            outside = dict(_out_of_bounds(task.spaces, rows)) | outside
            findings.problems[:] = outside.values()
            enough = SECONDS if findings.episodes or task.max_steps else SECONDS_FOR_AN_ENDING
            if not batch.faults and working_seconds() - began > enough:
                break
    joined = {name: np.concatenate([rows[name] for rows in opening]) for name in opening[0]}
    joined["action"] = task.spaces.action.to_batch(joined["action"]).reshape(len(joined["t"]), -1)
    return {name: values[:REPLAYED_STEPS] for name, values in joined.items()}


def _out_of_bounds(spaces: Spaces, rows: dict[str, Array]) -> Iterator[tuple[str, str]]:
    for name, steps in ("final_obs", rows["step"][rows["terminated"] | rows["truncated"]]), ("obs", rows["step"]):
        for each in spaces.obs.fields:
            values, low, high = each.view(rows[name]), each.space.low.ravel(), each.space.high.ravel()
            for row, i in np.argwhere((values < low) | (values > high))[:1]:
                bounds = f"{low[i]:g} to {high[i]:g}"
                yield (
                    each.name,
                    f"{each.name}[{i}] is {values[row, i]:g} at step {steps[row]}, outside its bounds, {bounds}.",
                )


def _endless(findings: Findings) -> Iterator[str]:
    if not (findings.episodes or findings.time_limit):
        yield (
            f"No episode ended in {findings.steps // WIDTH:,} random steps, and there is no time limit. "
            "Give the task one, or set env.max_steps."
        )
    elif findings.episodes and not findings.terminated:
        findings.notes.append("Only the time limit ended its episodes.")


def _unrepeatable(task: OpenedTask, rows: dict[str, Array], first_seed: int) -> Iterator[str]:
    """One episode after another, last first, in a new environment."""
    order = np.lexsort((rows["t"], -rows["episode"]))
    ends = rows["terminated"] | rows["truncated"]
    again = {name: values[order] for name, values in rows.items() if name != "final_obs"}
    again |= {"env": np.zeros_like(order), "final_obs": rows["final_obs"][(np.cumsum(ends) - 1)[order][ends[order]]]}
    with contextlib.closing(task.make_pool(task.batch(1, episode_limit=0))) as pool:
        if difference := first_difference(pool, again, first_seed):
            yield (
                f"The same seed and actions give another episode: at t = {difference.t}, {difference.what}. "
                "The task ignores its seed, or keeps state from one episode to another."
            )


def _rate(task: OpenedTask, width: int) -> float:
    with contextlib.closing(task.make_pool(task.batch(width))) as pool:
        slices = _slices(pool, Stages(()), UNLIMITED)
        with contextlib.closing(slices):  # type: ignore[type-var]
            next(slices)  # It compiles and resets.
            began, before = time.perf_counter(), pool.batch.steps
            while time.perf_counter() - began < TIMING_SECONDS:
                next(slices)
            return (pool.batch.steps - before) / (time.perf_counter() - began)
