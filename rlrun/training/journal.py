"""Writes a run in an order that survives a kill: table parts, the checkpoint that counts them, the manifest."""

import contextlib
import json
import logging
import math
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from rlrun.algos.agent import Weights
from rlrun.envs import infos
from rlrun.errors import BadInput, RunFailed, first_line
from rlrun.jit import Array, saved_state
from rlrun.runs import checkpoints, directory, recovery, trajectories
from rlrun.runs.checkpoints import BEST, LAST, PREVIOUS
from rlrun.runs.tables import TABLES, TableWriter
from rlrun.stages import in_step_order
from rlrun.training import evaluation
from rlrun.training.assembly import Assembly, in_lane

log = logging.getLogger(__name__)

INFO = "info_"
MOST_FAULTS_LISTED = 100


@dataclass
class Progress:
    """The state of a run that is in none of its parts."""

    seconds: float = 0.0
    measured_at: int = 0
    evaluated_at: int = 0
    stopped_with_budget: int | None = None  # `steps` when a listener ended the run. Another budget lets it go on.
    episodes: int = 0
    longest_episode: int = 0
    recent_episodes: int = 0  # Since the last row of metrics.
    recent_return: float = 0.0
    recent_length: int = 0
    best: dict[str, float] | None = None
    faults: int = 0
    info_columns: list[str] = field(default_factory=list)
    parts: dict[str, int] = field(default_factory=lambda: dict.fromkeys(TABLES, 0))


class Journal:
    def __init__(self, root: Path, manifest: dict[str, Any], parts: Assembly, footing: recovery.Footing) -> None:
        """Loads the footing's checkpoint into `parts`, if it has one. Nothing is written until `open`."""
        self.root, self.manifest, self.parts, self.footing = root, manifest, parts, footing
        self.progress = Progress()
        self.best_policy: dict[str, Array] = {}
        self.resumed, self.is_open = footing.checkpoint is not None, False
        if footing.checkpoint:
            self._load(footing.checkpoint)

    def _load(self, which: str) -> None:
        from rlrun.training.soundness import load_checked

        try:
            self.progress = Progress(**recovery.read_progress(self.root, which))
            load_checked(self.parts, lambda group: checkpoints.read(self.root, which, group, large_stay=True))
        except (KeyError, ValueError) as error:
            if isinstance(error, BadInput):
                raise
            raise BadInput(
                f"The checkpoint in {self.root} does not fit its config.yaml ({first_line(error)})."
            ) from None
        self.best_policy = checkpoints.read(self.root, which, "best")

    def open(self, config: dict[str, Any]) -> None:
        self.config, begun, goes_back = config, recovery.has_begun(self.root), self.footing.checkpoint != LAST
        if not begun:
            directory.write_config(self.root, config)
        if goes_back and self.footing.damage:
            recovery.keep_former_policy(self.root, self.manifest["status"] == "finished")
        # A finished run stops saying so before its final evaluation is removed.
        self.manifest.pop("parts", None)
        self.manifest["faults"] = self.manifest.get("faults", [])[: self.progress.faults]
        standing = self._standing(self.parts.policy() if self.resumed else None)
        self.update_manifest(status="running", score=None, error=None, fault_count=self.progress.faults, **standing)
        if begun:
            directory.write_config(self.root, config)
        if goes_back:  # Before the parts that it counts are replaced by others.
            checkpoints.go_back(self.root, to_previous=self.footing.checkpoint == PREVIOUS)
        self.tables = {
            name: TableWriter(self.root, name, self.manifest["run_id"], self.progress.parts[name]) for name in TABLES
        }
        if self.resumed:
            self.tables["metrics"].set_columns(INFO, self.progress.info_columns)
        else:
            episodes = self._drain_episodes()
            self.tables["metrics"].write(
                {name: values[:0] for name, values in _as_columns(self._metrics_row()).items()}
            )
            self.tables["episodes"].write(episodes)
            self.tables["evals"].write(self._eval_rows(evaluation.kept_columns(episodes), False))
            self._write_trajectories()
        self.is_open = True

    def finish(self, score: float | None, seconds: float) -> None:
        self.flush_tables()
        recovery.settle_former_policy(self.root, self.manifest)
        self.update_manifest(status="finished", score=score, seconds=seconds, parts=self._part_counts())

    def fail(self, reason: str) -> None:
        self.manifest.update(status="failed", error=reason)
        if self.is_open:  # Otherwise the directory is still as a resume needs it.
            with contextlib.suppress(OSError):  # The disk may be what failed.
                self.update_manifest()
                self.flush_tables()  # They show what led up to it. A resume removes these parts.

    def update_manifest(self, **changes: Any) -> None:
        self.manifest.update(changes)
        directory.write_manifest(self.root, self.manifest)

    def mark_inexact(self, reason: str | None) -> None:
        if reason and self.manifest["exact"]:
            log.warning("This run cannot be reproduced exactly: %s.", reason)
            self.update_manifest(exact=False, inexact_reason=reason)

    def collect(self) -> dict[str, Array] | None:
        """Empty the stages' buffers, so that the loop can go on. Returns the episodes that have ended, if any."""
        lanes, progress = self.parts.lanes, self.progress
        rows = self._drain_episodes() if any(lane.episodes.count for lane in lanes) else None
        if rows:
            progress.recent_episodes += len(rows["step"])
            progress.longest_episode = max(progress.longest_episode, int(rows["episode_length"].max()))
            progress.recent_length += int(rows["episode_length"].sum())
            # One at a time, so that the sum does not depend on where a slice ended.
            progress.recent_return = float(np.cumsum(np.append(progress.recent_return, rows["episode_return"]))[-1])
            self.tables["episodes"].append(rows)
        if any(lane.trajectories.count >= lane.trajectories.limit for lane in lanes):
            self._write_trajectories()
        return rows

    def _drain_episodes(self) -> dict[str, Array]:
        return in_step_order([lane.episodes.drain() for lane in self.parts.lanes])

    def _write_trajectories(self) -> None:
        rows = in_step_order([lane.trajectories.drain() for lane in self.parts.lanes])
        self.tables["trajectories"].write(trajectories.to_columns(rows, self.parts.plan.task.spaces))

    def record_metrics(self) -> dict[str, float]:
        row, progress = self._metrics_row() | self._info_row(), self.progress
        self.tables["metrics"].append(_as_columns(row))
        progress.measured_at, progress.episodes = self.parts.trainer.steps, int(row["episodes"])
        progress.recent_episodes, progress.recent_return, progress.recent_length = 0, 0.0, 0
        return row

    def _info_row(self) -> dict[str, float]:
        """Many a key is first seen long after the start, when an episode ends or a goal is reached."""
        means = infos.means(sums for lane in self.parts.lanes for sums in lane.pool.take_infos())
        means, known = {INFO + name: mean for name, mean in means.items()}, self.progress.info_columns
        if new := sorted(means.keys() - known)[: infos.MOST_NAMES - len(known)]:
            known += new
            self.tables["metrics"].set_columns(INFO, known)
        return {name: means.get(name, math.nan) for name in known}

    def record_fault(self, fault: dict[str, Any]) -> None:
        self.progress.faults += 1
        listed = [*self.manifest["faults"], fault][:MOST_FAULTS_LISTED]
        self.update_manifest(fault_count=self.progress.faults, faults=listed)

    def _metrics_row(self) -> dict[str, float]:
        progress, count = self.progress, self.progress.recent_episodes or math.nan
        return {
            "step": self.parts.trainer.steps,
            "seconds": progress.seconds,
            **self.parts.trainer.metrics(),
            **(course.metrics() if (course := self.parts.lanes[0].curriculum) else {}),
            "episodes": progress.episodes + progress.recent_episodes,
            "episode_return": progress.recent_return / count,
            "episode_length": progress.recent_length / count,
        }

    def record_evaluation(self, episodes: dict[str, Array], final: bool) -> float:
        self.tables["evals"].append(self._eval_rows(episodes, final))
        return float(episodes["episode_return"].mean())

    def note_score(self, score: float, policy: Weights, lower_is_better: bool) -> None:
        """Of a periodic evaluation."""
        progress, sign = self.progress, -1 if lower_is_better else 1
        progress.evaluated_at = self.parts.trainer.steps
        if progress.best is None or sign * score >= sign * progress.best["score"]:
            progress.best, self.best_policy = {"step": self.parts.trainer.steps, "score": score}, dict(policy)

    def _eval_rows(self, episodes: dict[str, Array], final: bool) -> dict[str, Array]:
        count = len(episodes["episode"])
        return {"step": np.full(count, self.parts.trainer.steps), "final": np.full(count, final), **episodes}

    def flush_tables(self) -> None:
        self.collect()
        self._write_trajectories()
        for table in self.tables.values():
            table.flush()

    def checkpoint(self) -> None:
        policy, steps = self.parts.policy(), self.parts.trainer.steps
        if not all(np.isfinite(weights).all() for weights in policy.values()):
            raise RunFailed(f"the weights are no longer finite, at step {steps}. Try a lower algo.lr")
        self.flush_tables()
        self.progress.parts, standing = self._part_counts(), self._standing(policy)
        groups = {
            "progress": {"json": np.array(json.dumps(asdict(self.progress)))},
            recovery.COPIES: recovery.copies_of(self.config, self.manifest | standing),
            "policy": policy,
            "best": self.best_policy,
            "state": saved_state(self.parts.stateful),
            **{in_lane("pool", lane): lane.pool.snapshot() for lane in self.parts.lanes},
        }
        checkpoints.write(self.root, LAST, groups)
        checkpoints.write(self.root, BEST, {"policy": self.best_policy or policy})
        self.update_manifest(**standing)

    def _part_counts(self) -> dict[str, int]:
        return {name: table.parts for name, table in self.tables.items()}

    def _standing(self, policy: Weights | None) -> dict[str, Any]:
        """What the manifest says of a checkpoint."""
        return {
            "steps": self.parts.trainer.steps,
            "seconds": self.progress.seconds,
            "best": self.progress.best,
            "longest_episode": self.progress.longest_episode,
            "fingerprint": None if policy is None else checkpoints.fingerprint(policy),
        }


def _as_columns(row: dict[str, float]) -> dict[str, Array]:
    return {name: np.array([value]) for name, value in row.items()}
