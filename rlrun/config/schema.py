"""A run's settings: the sections, the class behind each option of a group, and the keys that belong to no part."""

import dataclasses
import importlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from rlrun.algos import own
from rlrun.algos.agent import AlgorithmSettings
from rlrun.contract import Encoder, Spaces
from rlrun.contract.images import Image
from rlrun.contract.spaces import Keys
from rlrun.envs import pipeline
from rlrun.envs.pool import PoolSettings
from rlrun.errors import BadInput, suggest
from rlrun.games.league import SelfPlaySettings
from rlrun.linear import basis
from rlrun.linear import names as linear
from rlrun.nets import mlp
from rlrun.replay.store import StoreSettings
from rlrun.runs import directory
from rlrun.settings import build, fields_of, setting
from rlrun.stages.encoders import NormalizeSettings, encoder_for, images_of
from rlrun.teaching.settings import ImitationSettings, RewardSettings
from rlrun.teaching.teacher import Teacher
from rlrun.trainers.trainer import TrainerSettings

GROUPS = {
    "algo": {
        name: f"rlrun.algos.{name}"
        for name in ("dqn", "qrdqn", "nstep_q", "pqn", "ppo", "a2c", "sac", "td3", "bc", "random", "scripted")
    }
    | linear.ALGORITHMS,
    "basis": linear.BASES,
    "env": {name: f"rlrun.envs.{name}" for name in ("batched", "gym", "envpool", "pettingzoo", "weiss")},
    "pipeline": {"plain": "rlrun.envs.pipeline", "atari": "rlrun.envs.pipeline:Atari"},
    "net": {
        "mlp": "rlrun.nets.mlp",
        "simple": "rlrun.nets.vision:Simple",
        "nature_cnn": "rlrun.nets.vision:Nature",
        "resnet": "rlrun.nets.vision:Resnet",
        "board": "rlrun.nets.vision:Board",
    },
    "replay": {name: f"rlrun.replay.{name}" for name in ("uniform", "prioritized")},
    "trainer": {
        "sync": "rlrun.trainers.sync",
        "async": "rlrun.trainers.asynchronous",
        "threaded": "rlrun.trainers.threaded",
    },
}
"""For each `name` in a group, the class of its settings. That of a module alone is its `Settings`."""

OPTIONAL_SECTIONS = "net", "basis", "replay", "normalize"
WITH_PUPIL = (
    "algo is bc, or they serve imitation.cloning, a replay store or reward.gail",
    lambda config: config.teacher.uses_demos or config.teacher.cloning > 0,
)
WITH_EVALUATION = "eval.episodes is above 0", lambda config: config.eval.episodes or not config.eval.every


@dataclass
class RunSettings:
    task: str = setting("CartPole-v1", "A built-in name, an id that the pool knows, path/file.py:Name or module:Name.")
    seed: int = setting(0, "The one source of all randomness in the run.", least=0)
    steps: int = setting(100_000, "Transitions over all environments. The last batch is always whole.", least=1)
    schedule_steps: int | None = setting(None, "The steps that schedules span. null is `steps`.", least=1)
    threads: int | Literal["auto"] = setting("auto", "The most that may share an update.", least=1, most=4096)
    output: str | None = setting(None, "The run's directory. null is a new one under outputs/.")
    opponent: str = setting("self", "In a game, whom the learner trains against: self, a name, a run or file.py:name.")
    opening: int = setting(0, "In a game, each in training begins with from 0 to this many random moves.", least=0)
    demos: str | None = setting(
        None, "Episodes to learn from: a run, a recording, a Minari dataset or a table.", only_if=WITH_PUPIL
    )
    init_from: str | None = setting(None, "A run whose last weights and normaliser this one starts with.")
    listeners: list[str] = setting([], "Subclasses of rlrun.Listener, each as path/file.py:Name or module:Name.")
    tuned: str = setting("auto", "A preset in conf/tuned, as ALGO/TASK. auto picks it, and none leaves it out.")
    experiment: str | None = setting(None, "A name in experiments/, or a path to a YAML file of settings.")
    variant: str | None = setting(None, "The run's name in reports. It picks from the experiment's variants, if any.")
    trial: int | None = setting(None, "Set by rlrun tune, so that reports leave the run out.", least=0)


@dataclass
class EvalSettings:
    episodes: int = setting(100, "Episodes in the final evaluation. 0 is no evaluation at all.", least=0, most=10**7)
    every: int | Literal["auto"] = setting(
        "auto",
        "Transitions between evaluations. 0 is only the final one, and auto is a tenth of the run.",
        least=0,
        only_if=WITH_EVALUATION,
    )
    periodic_episodes: int = setting(10, "Episodes in each of those, if that is fewer.", least=1, most=10**7)
    max_steps: int | None = setting(
        None,
        "The cap on an episode. null is the time limit, or else twice the longest in training and at least 10,000.",
        least=1,
    )
    env: str | None = setting(None, "The pool that evaluations play in, such as gym. null is that of training.")
    opponent: str = setting("random", "In a game, who judges the policy: a name, a run or file.py:name.")
    opening: int | None = setting(None, "In a game, the random moves that each begins with. null is its own.", least=0)
    lesson: int | Literal["final", "current"] = setting("final", "Of each curriculum, counted from 0.", least=0)


@dataclass
class RecordSettings:
    tensorboard: bool = setting(False, "Also log metrics and evaluations to tensorboard/ in the run's directory.")
    trajectories: Literal["auto", "all", "none"] = setting(
        "auto", "auto keeps evenly spaced episodes if all would pass 1 GiB."
    )
    metrics_every: int | Literal["auto"] = setting(
        "auto", "Transitions between rows of metrics. auto gives 100 to 1,000 rows.", least=1
    )


@dataclass
class CheckpointSettings:
    seconds: float = setting(60.0, "Time between checkpoints, or more if they would take over 5% of the run.", least=0)


@dataclass
class StopSettings:
    score: float | None = setting(None, "End early once a periodic evaluation's mean reaches this.")
    episodes: int | None = setting(None, "End early once this many training episodes have ended.", least=1)


SECTIONS: dict[str, type] = {
    "normalize": NormalizeSettings,
    "imitation": ImitationSettings,
    "reward": RewardSettings,
    "self_play": SelfPlaySettings,
    "eval": EvalSettings,
    "record": RecordSettings,
    "checkpoint": CheckpointSettings,
    "stop": StopSettings,
}


def settings_class(group: str, name: object, origin: Path | None = None) -> Any:
    if group == "algo" and own.is_own(name):
        return own.settings_class(name, origin or Path.cwd())
    if not isinstance(name, str) or name not in GROUPS[group]:
        raise BadInput(f"{group}={name} is not one that rlrun has. {suggest(str(name), GROUPS[group])}")
    module, _, cls = GROUPS[group][name].partition(":")
    return getattr(importlib.import_module(module), cls or "Settings")


def keys_for_pool(name: object, values: dict[str, Any]) -> dict[str, Any]:
    """Those of another pool's settings that this one has too."""
    if values.get("wrappers") and "wrappers" not in fields_of(settings_class("env", name)):
        raise BadInput(f"env={name} has no env.wrappers, which are part of the task. Evaluate it with env=gym.")
    return {key: value for key, value in values.items() if key in fields_of(settings_class("env", name))}


@dataclass
class Config:
    """Sections that the algorithm does not use hold their defaults, and are left out of `to_tree`."""

    names: dict[str, str]
    run: RunSettings
    algo: AlgorithmSettings
    env: PoolSettings
    pipeline: pipeline.Settings
    net: mlp.Settings
    basis: basis.Settings
    replay: StoreSettings
    trainer: TrainerSettings
    normalize: NormalizeSettings
    imitation: ImitationSettings
    reward: RewardSettings
    self_play: SelfPlaySettings
    eval: EvalSettings
    record: RecordSettings
    checkpoint: CheckpointSettings
    stop: StopSettings
    origin: Path | None = None
    """Where the path to a user's algorithm starts, if not in the current folder."""
    explicit: list[str] = dataclasses.field(default_factory=list)
    """The keys that the user gave. Reports name a method by them."""

    @classmethod
    def from_tree(cls, tree: dict[str, Any], origin: Path | None = None) -> "Config":
        top, names, sections = dict(tree), {}, {}
        for section in (*GROUPS, *SECTIONS):
            values = top.pop(section, {})
            if not isinstance(values, dict):
                raise BadInput(f"{section} holds several settings. Give one as {section}.KEY=VALUE.")
            if section in GROUPS:
                values = dict(values)
                names[section] = values.pop("name", next(iter(GROUPS[section])))
            kind = SECTIONS.get(section) or settings_class(section, names[section], origin)
            with own.blamed(names.get(section, "")):
                sections[section] = build(kind, values, f"{section}.")
        return cls(names, build(RunSettings, top, ""), origin=origin, **sections)

    @classmethod
    def read(cls, root: Path) -> "Config":
        """Of a run."""
        origin = Path(directory.read_manifest(root)["origin"])
        return cls.from_tree(directory.read_config(root), origin)

    def __post_init__(self) -> None:
        self.normalize.obs &= self.uses("normalize") and "normalize.obs" not in self.env.excludes
        self.env.check_width()
        self.trainer.fit(self.env.num_envs)
        if self.eval.every == "auto":
            self.eval.every = max(1000, self.horizon // 10) if self.eval.episodes else 0
        if self.record.metrics_every == "auto":
            self.record.metrics_every = 10 ** max(2, len(str(self.horizon - 1)) - 3)
        if self.stop.score is not None and not (self.eval.episodes and 0 < int(self.eval.every) <= self.run.steps):
            raise BadInput("stop.score needs periodic evaluations: eval.every from 1 to steps, and some eval.episodes.")

    @property
    def horizon(self) -> int:
        return self.run.schedule_steps or self.run.steps

    @property
    def demos(self) -> str | None:
        return self.run.demos

    @property
    def eval_pool(self) -> PoolSettings:
        if self.eval.env is None:
            return self.env.for_evaluation()
        if self.eval.env not in GROUPS["env"]:
            raise BadInput(f"eval.env={self.eval.env} is not a pool. {suggest(self.eval.env, GROUPS['env'])}")
        shared = keys_for_pool(self.eval.env, dataclasses.asdict(self.env))
        return build(settings_class("env", self.eval.env), shared, "env.").for_evaluation()

    @property
    def teacher(self) -> Teacher:
        return Teacher(self.algo, self.imitation, self.reward, self.demos is not None)

    def images(self, spaces: Spaces) -> dict[Keys, Image]:
        return images_of(spaces, self.pipeline.image_of) if self.net.convolves else {}

    def encoder(self, spaces: Spaces) -> Encoder:
        return encoder_for(spaces, self.normalize.obs, self.pipeline.scale, self.images(spaces))

    def sections(self) -> dict[str, Any]:
        """By what a user types before each of their keys."""
        return {"": self.run} | {f"{section}.": getattr(self, section) for section in (*GROUPS, *SECTIONS)}

    def game_keys(self) -> list[str]:
        """The settings that only a game has a use for, as far as they are not at their defaults."""
        return [
            prefix + name
            for prefix, section in self.sections().items()
            if prefix in ("", "eval.", "self_play.")
            for name, field in fields_of(type(section)).items()
            if (section is self.self_play or name in ("opponent", "opening"))
            and getattr(section, name) != field.default
        ]

    def why_no_game(self) -> str:
        return f"is for games of two seats, which task={self.run.task} is not. Leave it out."

    def input_hashes(self, origin: Path) -> dict[str, str]:
        return (
            self.env.input_hashes(origin)
            | self.algo.input_hashes(origin)
            | own.source_hashes(self.names["algo"], origin)
        )

    def uses(self, section: str) -> bool:
        return section not in OPTIONAL_SECTIONS or section in self.algo.uses

    def to_tree(self) -> dict[str, Any]:
        tree = dataclasses.asdict(self.run)
        for section in filter(self.uses, (*GROUPS, *SECTIONS)):
            name = {"name": self.names[section]} if section in GROUPS else {}
            tree[section] = name | dataclasses.asdict(getattr(self, section))
        return tree
