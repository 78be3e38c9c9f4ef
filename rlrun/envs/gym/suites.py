"""What particular suites need, so that an id is enough and an episode follows from its seed."""

import contextlib
import dataclasses
import importlib
import random
from importlib.metadata import entry_points
from typing import Any

import gymnasium

from rlrun.envs.pipeline import Atari
from rlrun.errors import missing_extra, require_extra

EXTRAS = {"ALE": "atari", "MinAtar": "minatar"}
ENGINES = {"gymnasium.envs.box2d.": ("Box2D", "box2d"), "gymnasium.envs.mujoco.": ("mujoco", "mujoco")}
"""The module and the extra behind ids that Gymnasium registers even without them."""


def register(name: str) -> None:
    """Gymnasium stopped loading plugins in 1.0, and ALE registers its games when it is imported."""
    namespace = name.rpartition("/")[0]
    for plugin in entry_points(group="gymnasium.envs", name=namespace):
        if not any(spec.namespace == namespace for spec in gymnasium.registry.values()):
            plugin.load()()
    if namespace in ("ALE", ""):
        with contextlib.suppress(ImportError):
            importlib.import_module("ale_py")
    if namespace in EXTRAS and not any(spec.namespace == namespace for spec in gymnasium.registry.values()):
        raise missing_extra(f"task={name}", EXTRAS[namespace])


def make(spec: Any, pipeline: object, /, **params: Any) -> Any:
    for prefix, (module, extra) in ENGINES.items():
        if str(spec.entry_point).startswith(prefix):
            require_extra(module, f"task={spec.id}", extra)
    # The pool applies the time limit, so that env.max_steps can raise it too. -1 leaves Gymnasium's out.
    options: dict[str, Any] = {"max_episode_steps": -1, "disable_env_checker": True}
    spec = dataclasses.replace(spec, order_enforce=False)  # The pool always resets first.
    if is_atari(spec):
        ale = importlib.import_module("ale_py")
        ale.ALEInterface.setLoggerMode(ale.LoggerMode.Error)
    if isinstance(pipeline, Atari):
        asked = {"repeat_action_probability": 0.25, **spec.kwargs, **params}
        own: dict[str, Any] = {
            "frameskip": 1,
            "repeat_action_probability": 0.0,
            "obs_type": "grayscale" if pipeline.grey else "rgb",
        }
        return AtariGame(gymnasium.make(spec, **options | params | own), asked, pipeline)
    env = gymnasium.make(spec, **options | params)
    return FreshMinAtar(env) if spec.namespace == "MinAtar" else env


def is_atari(spec: Any) -> bool:
    return str(getattr(spec, "entry_point", "")).startswith("ale_py")


class FreshMinAtar(gymnasium.Wrapper[Any, Any, Any, Any]):
    """MinAtar may repeat the last action of one episode in the next."""

    def reset(self, *, seed: int | None = None, options: Any = None) -> Any:
        self.env.get_wrapper_attr("game").last_action = 0
        return self.env.reset(seed=seed, options=options)


class Screen:
    """Stands for the picture as it is now, since most frames are skipped unseen."""

    def __init__(self, read: Any) -> None:
        self.read = read

    def __array__(self, dtype: Any = None, copy: Any = None) -> Any:
        return self.read()


class AtariGame(gymnasium.Wrapper[Any, Any, Any, Any]):
    """One frame to a step. Seeding ALE loads the game anew, which takes as long as a thousand frames.

    So the emulator goes back to a saved start, and this draws all that is random: idle frames and sticky actions.
    """

    def __init__(self, env: Any, params: dict[str, Any], pipeline: Atari) -> None:
        super().__init__(env)
        self.ale, self.noops, self.stickiness = env.unwrapped.ale, pipeline.noops, params["repeat_action_probability"]
        self.moves = self.ale.getLegalActionSet() if params.get("full_action_space") else self.ale.getMinimalActionSet()
        self.screen: Any = Screen(self.ale.getScreenGrayscale if pipeline.grey else self.ale.getScreenRGB)
        self.start, self.random, self.held = self.ale.cloneState(), random.Random(), 0

    def reset(self, *, seed: int | None = None, options: Any = None) -> Any:
        self.ale.restoreState(self.start)
        self.env.reset()
        self.random, self.held = random.Random(seed), 0
        for _ in range(self.random.randint(1, self.noops) if self.noops else 0):
            self.ale.act(self.moves[0])
            if self.ale.game_over():
                self.env.reset()
        return self.screen.read(), {"lives": self.ale.lives()}

    def step(self, action: Any) -> Any:
        ale = self.ale
        if self.random.random() >= self.stickiness:
            self.held = action
        reward = ale.act(self.moves[self.held])
        return self.screen, reward, ale.game_over(with_truncation=False), ale.game_truncated(), {"lives": ale.lives()}


class Seen(gymnasium.ObservationWrapper[Any, Any, Any]):
    """A user's wrappers get arrays."""

    def observation(self, observation: Any) -> Any:
        return observation.read() if isinstance(observation, Screen) else observation
