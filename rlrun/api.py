"""The Python interface."""

import functools
import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from rlrun.config.compose import compose_run
from rlrun.config.library import Library
from rlrun.config.overrides import parse
from rlrun.config.schema import Config, EvalSettings, RunSettings, keys_for_pool
from rlrun.contract import Batch, Spaces
from rlrun.envs.pool import OpenedTask
from rlrun.errors import BadInput
from rlrun.games.record import Record
from rlrun.jit import Array
from rlrun.keys import nest
from rlrun.paths import user_path
from rlrun.runs import directory, files
from rlrun.runs.tables import read_table
from rlrun.settings import build
from rlrun.training import launch
from rlrun.training.actors import OtherRun, greedy_actor, read_policy, supplies_for
from rlrun.training.assembly import check_lessons, open_for_evaluation
from rlrun.training.evaluation import Trial
from rlrun.training.faults import FaultLedger
from rlrun.training.listeners import Listener as Listener
from rlrun.training.manifest import changed_inputs, check_spaces, origin_of
from rlrun.training.opponents import find_judge, find_rival
from rlrun.training.policy import Policy
from rlrun.training.recording import recorded

if TYPE_CHECKING:
    import pandas as pd

    from rlrun.envs.as_gymnasium import TaskEnv
    from rlrun.inspection.verify import Verdict
    from rlrun.report.comparison import Comparison

log = logging.getLogger(__name__)

Checkpoint = Literal["last", "best"]


def train(*overrides: str) -> "Run":
    """One run, from the command line's overrides."""
    return Run(launch.start(compose_run(parse(overrides), Library()), ["train", *overrides]))


def resume(path: str | Path, *overrides: str) -> "Run":
    """Continue a run, or extend it with "steps=N"."""
    root = directory.locate(path)
    launch.resume(root, parse(overrides))
    return Run(root)


def load(path: str | Path) -> "Run":
    return Run(directory.locate(path))


def compare(
    *paths: str | Path,
    by: str | Sequence[str] = (),
    baseline: str | None = None,
    x: str = "step",
    y: str | None = None,
    threshold: float | Mapping[str, float] | None = None,
    bounds: Mapping[str, tuple[float, float]] | None = None,
) -> "Comparison":
    """The statistics of `rlrun report`, with the same options."""
    from rlrun.report.comparison import Comparison, Options, Report

    each = threshold if isinstance(threshold, Mapping) else {} if threshold is None else {"": threshold}
    thresholds = [f"{task}={score}".removeprefix("=") for task, score in each.items()]
    ranges = [f"{task}={low}:{high}" for task, (low, high) in (bounds or {}).items()]
    options = Options([by] if isinstance(by, str) else by, baseline, x, y, thresholds, ranges)
    return Comparison(Report([user_path(path) for path in paths or [directory.OUTPUTS]], options))


class Run:
    """A run directory. Each table is read when it is first used."""

    def __init__(self, path: Path) -> None:
        self.path = path.absolute()
        self.config: dict[str, Any] = directory.read_config(path)
        self.manifest: dict[str, Any] = directory.read_manifest(path)

    def __repr__(self) -> str:
        return f"Run({str(self.path)!r}, status={self.manifest['status']!r}, score={self.manifest['score']})"

    @functools.cached_property
    def metrics(self) -> "pd.DataFrame":
        return read_table(self.path, "metrics")

    @functools.cached_property
    def episodes(self) -> "pd.DataFrame":
        return read_table(self.path, "episodes")

    @functools.cached_property
    def evals(self) -> "pd.DataFrame":
        return read_table(self.path, "evals")

    @functools.cached_property
    def trajectories(self) -> "pd.DataFrame":
        return read_table(self.path, "trajectories")

    def policy(self, checkpoint: Checkpoint = "last") -> Policy:
        spaces = Spaces.from_json(self.manifest["spaces"])
        return Policy(Config.from_tree(self.config), spaces, origin_of(self.manifest), self._weights(checkpoint))

    def evaluate(self, *overrides: str, **options: Any) -> Array:
        """The return of each episode. With no arguments, their mean is the run's score. See `play`."""
        return self.play(*overrides, **options)["episode_return"]

    def value_error(self, *overrides: str, checkpoint: Checkpoint = "last") -> float:
        """Of a prediction, where the task knows the true values. With no arguments it is the run's score."""
        config, origin = self._config_with(overrides), origin_of(self.manifest)
        task = self._checked(config, config.env.open(config.run.task, origin, config.pipeline))
        supplies = replace(supplies_for(config, Batch(task.spaces, 1), origin), knowledge=task.knowledge)
        if (error := config.algo.value_error(supplies)) is None:
            raise BadInput("There is a value error only for a prediction, on a task that knows its true values.")
        greedy_actor(config, supplies.batch, origin, weights := self._weights(checkpoint))  # It refuses a misfit.
        return error(weights)

    def contest(self, opponent: str | Path | None = None, *overrides: str, **options: Any) -> Record:
        """Wins, draws and losses in a game. See `play`."""
        if "outcome" not in (games := self.play(*overrides, opponent=opponent, **options)):
            raise BadInput(f"task={self.config['task']} is not a game of two seats.")
        return Record.of(games)

    def play(
        self,
        *overrides: str,
        checkpoint: Checkpoint = "last",
        episodes: int | None = None,
        seed: int | None = None,
        opponent: str | Path | None = None,
        video: str | Path | None = None,
        record: str | Path | None = None,
    ) -> dict[str, Array]:
        """The columns of `evals`, for an evaluation.

        The overrides can change the pool, its settings, the step cap and a game's opening: "env=gym",
        "env.params.length=1". "task=..." says where the task's file is now. A video shows the first episode, or all if
        `episodes` is given. `record` is a new folder for their transitions, which can serve as `demos`.
        """
        trial = self.trial(*overrides, checkpoint=checkpoint, episodes=episodes, seed=seed, opponent=opponent)
        if record:
            files.refuse_occupied(user_path(record), "--record ")
        if video:
            from rlrun.inspection.video import check_file, film

            check_file(user_path(video))
            film(user_path(video), trial, episodes or 1)
        count = episodes or trial.config.eval.episodes or EvalSettings.episodes
        faults = FaultLedger(trial.config.env.fault_budget())
        return recorded(user_path(record), trial, count, faults) if record else trial.play(count, faults)

    def trial(
        self,
        *overrides: str,
        checkpoint: Checkpoint,
        episodes: int | None,
        seed: int | None,
        opponent: str | Path | None,
    ) -> Trial:
        """What `play` would play, once all of it is checked."""
        config, origin = self._config_with(overrides), origin_of(self.manifest)
        if episodes is not None and build(EvalSettings, {"episodes": episodes}, "--").episodes == 0:
            raise BadInput("--episodes must be at least 1.")
        seed = config.run.seed if seed is None else build(RunSettings, {"seed": seed}, "--").seed
        weights, task = self._weights(checkpoint), self._checked(config, open_for_evaluation(config, origin))
        dropped = {f"env.params.{name}" for name in config.env.params.keys() - config.eval_pool.params.keys()}
        for key in sorted(dropped & parse(overrides).keys()):
            raise BadInput(f"{key} has an effect only in training. Leave it out.")
        if task.varied or any(key.startswith("eval.lesson=") for key in overrides):
            check_lessons(config, task)
        if opponent is None:
            judge = find_judge(config, task, origin)
            self._warn_of_changes({"eval.opponent": judge.digest if judge else None})
        elif task.spaces.seats == 1:
            raise BadInput(f"An opponent is for games of two seats, which task={config.run.task} is not.")
        else:
            judge = find_rival(str(opponent), "--opponent", task, Path.cwd())
        reading = Spaces.from_json(self.manifest["spaces"]).reading
        return Trial(config, task, origin, weights, reading, judge, seed, self.manifest["longest_episode"])

    def verify(self, *overrides: str) -> "Verdict":
        """Play the recorded episodes again. The overrides are those of `evaluate`."""
        from rlrun.inspection.verify import verify

        config = self._config_with(overrides)
        task = self._checked(config, config.env.open(config.run.task, origin_of(self.manifest), config.pipeline))
        return verify(self.path, config, task, Spaces.from_json(self.manifest["spaces"]))

    def environment(self, *overrides: str) -> "TaskEnv":
        """The task, with its wrappers, pipeline and time limit, as a Gymnasium environment that the policy can play."""
        from rlrun.envs.as_gymnasium import TaskEnv

        config = self._config_with(overrides)
        open_task = functools.partial(config.env.open, config.run.task, origin_of(self.manifest), config.pipeline)
        if self._checked(config, open_task()).spaces.seats > 1:
            raise BadInput(f"task={config.run.task} is a game of two seats, which Gymnasium has no interface for.")
        return TaskEnv(open_task)

    def export_onnx(self, file: str | Path, checkpoint: Checkpoint = "last") -> None:
        from rlrun.export import onnx

        config, spaces = Config.from_tree(self.config), Spaces.from_json(self.manifest["spaces"])
        onnx.write(user_path(file), config, spaces, origin_of(self.manifest), self._weights(checkpoint))

    def export_minari(self, name: str) -> Path:
        """The recorded episodes that ended, as a dataset on this machine. Returns its folder."""
        from rlrun.export import minari

        return minari.write(name, self.path, self.config, self.manifest)

    def _config_with(self, overrides: Sequence[str]) -> Config:
        changes = parse(overrides)
        for key in changes:
            if key.partition(".")[0] != "env" and key not in ("eval.max_steps", "eval.opening", "eval.lesson", "task"):
                raise BadInput(f"Only env, env.KEY, task, eval.max_steps, opening and lesson can change, not {key}.")
        changed = nest({"env.name" if key == "env" else key: value for key, value in changes.items()})
        pool = changes.get("env", self.config["env"]["name"])
        env = {"name": pool} | keys_for_pool(pool, self.config["env"]) | changed.get("env", {})
        if isinstance(env["params"], dict):
            env["params"] = self.config["env"]["params"] | env["params"]
        if isinstance(env.get("workers"), int) and "env.num_envs" not in changes:
            env["num_envs"] = max(env["num_envs"], env["workers"])
        judged = self.config["eval"] | changed.get("eval", {}) | ({"env": None} if "env" in changes else {})
        return Config.from_tree(self.config | changed | {"env": env, "eval": judged})

    def _checked(self, config: Config, task: OpenedTask) -> OpenedTask:
        check_spaces(self.manifest, config.run.task, task.spaces, loosely=True)
        gone = dict.fromkeys(key for key in self.manifest["input_hashes"] if key.startswith("env."))
        origin = origin_of(self.manifest)
        runs = {key: OtherRun.find(path, key, origin, task.spaces).digest for key, path in config.algo.runs().items()}
        self._warn_of_changes({"task": task.source_hash, **gone, **config.input_hashes(origin), **runs})
        return task

    def _warn_of_changes(self, hashes: dict[str, str | None]) -> None:
        if keys := changed_inputs(self.manifest, hashes, only_these=True):
            log.warning(f"The files behind {keys} are not those that the run used, so its results may not repeat.")

    def _weights(self, checkpoint: str) -> dict[str, Array]:
        if checkpoint not in ("last", "best"):
            raise BadInput(f"A checkpoint is last or best, not {checkpoint}.")
        return read_policy(self.path, checkpoint)
