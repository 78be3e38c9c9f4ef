"""What happens to a task's steps and observations before the batch gets them, in any pool."""

import math
from dataclasses import dataclass, replace

import numpy as np

from rlrun.contract import Space, Spaces
from rlrun.contract.frames import Stacker
from rlrun.contract.images import Image
from rlrun.contract.spaces import Field
from rlrun.envs.pictures import Picture, Unchanged
from rlrun.errors import BadInput, suggest
from rlrun.jit import Array, compiled, kernel, zeros
from rlrun.settings import redefault, setting

LEARNING = "algo is one that learns", lambda algo: "net" in algo.uses
MOST_VALUES = 2**24


@dataclass
class Settings:
    """Each step is off until its key is given."""

    skip: int = setting(
        1, "Repeat each action for this many of the task's steps, and sum their rewards.", least=1, most=10_000
    )
    max_pool: bool = setting(
        False,
        "Take each pixel's maximum over the last two of those steps.",
        only_if=("pipeline.skip is above 1", lambda pipeline: pipeline.skip > 1),
    )
    crop: list[int] | None = setting(None, "The part of each picture to keep, as [top, left, height, width].", least=0)
    resize: list[int] | None = setting(None, "Each picture's new [height, width].", least=1, most=4096)
    grey: bool = setting(False, "Turn red, green and blue into brightness.")
    pictures: list[str] | None = setting(None, "The keys of a Dict's or Tuple's pictures. null is all that could be.")
    stack: int = setting(1, "An observation is this many of the latest frames.", least=1, most=1000)
    scale: float | None = setting(
        None, "Networks read continuous values times this, in place of any other scaling.", above=0, only_if=LEARNING
    )
    clip_reward: bool = setting(False, "Learn from rewards held to -1 and 1. Tables keep the task's.", only_if=LEARNING)

    def __post_init__(self) -> None:
        if self.crop is not None and (len(self.crop) != 4 or 0 in self.crop[2:]):
            raise BadInput(f"pipeline.crop must be [top, left, height, width], not {self.crop}.")
        if self.resize is not None and len(self.resize) != 2:
            raise BadInput(f"pipeline.resize must be [height, width], not {self.resize}.")

    @property
    def edits_pictures(self) -> bool:
        return bool(self.crop or self.resize or self.grey or (self.max_pool and self.skip > 1))

    @property
    def is_on(self) -> bool:
        return self.edits_pictures or self.skip > 1 or self.stack > 1

    @property
    def reward_limit(self) -> float:
        return 1.0 if self.clip_reward else math.inf

    @property
    def watches_lives(self) -> bool:
        return False

    def image_of(self, field: Field) -> Image | None:
        named = self.pictures is None or ".".join(map(str, field.keys)) in self.pictures
        return Image.of(field.space) if named else None

    def _check_pictures(self, raw: Spaces) -> None:
        possible = {".".join(map(str, f.keys)): f.space for f in raw.obs.fields if f.keys and Image.of(f.space)}
        for name in set(self.pictures or ()) - possible.keys():
            raise BadInput(
                f"pipeline.pictures: {name} is not a key of an array of 2 or 3 axes. {suggest(name, possible)}"
            )
        if self.edits_pictures and self.pictures is None and len({len(each.shape) for each in possible.values()}) > 1:
            raise BadInput(f"Say which of {', '.join(possible)} the pipeline should edit, as pipeline.pictures=[KEY].")

    def spaces(self, raw: Spaces) -> Spaces:
        """Those that come out."""
        self._check_pictures(raw)
        if self.edits_pictures and not any(map(self.image_of, raw.obs.fields)):
            raise BadInput("pipeline.crop, resize, grey and max_pool work on pictures, and this task shows none.")
        if self.is_on and raw.seats > 1:
            raise BadInput(
                "A game takes no pipeline, which would mix the two seats' views. net.memory recalls one's own."
            )
        if self.skip > 1 and raw.masked:
            raise BadInput("pipeline.skip would repeat actions that this task's mask no longer allows. Leave it at 1.")
        edited = map(self._edited, raw.obs.fields)
        frame = raw.obs.mapped(lambda _: next(edited))
        _check_values(sum(field.space.size for field in frame.fields) * self.stack)
        return replace(raw, obs=frame.mapped(self._stacked), frames=self.stack)

    def window(self, image: Image) -> list[int]:
        top, left, height, width = window = self.crop or [0, 0, image.height, image.width]
        if top + height > image.height or left + width > image.width:
            raise BadInput(f"pipeline.crop={self.crop} reaches outside a picture of {image.height} by {image.width}.")
        return window

    def _edited(self, field: Field) -> Space:
        space = field.space
        if not (self.edits_pictures and (image := self.image_of(field))):
            return space
        if self.grey and image.depth not in (1, 3):
            raise BadInput(f"pipeline.grey needs 3 colours, and a picture of this task has {image.depth}.")
        shape = size = tuple(self.resize or self.window(image)[2:])
        if image.depth > 1 and not self.grey:
            shape = (image.planes, *size) if image.planes > 1 else (*size, image.channels)
        _check_values(math.prod(shape))
        return Space(space.kind, np.full(shape, space.low.min()), np.full(shape, space.high.max()))

    def _stacked(self, space: Space) -> Space:
        if self.stack == 1:
            return space
        kind = "multi-discrete" if space.kind == "discrete" else space.kind
        return Space(kind, np.stack([space.low] * self.stack), np.stack([space.high] * self.stack))


def _check_values(count: int) -> None:
    if count > MOST_VALUES:
        raise BadInput(
            f"An observation can hold at most {MOST_VALUES:,} values, not {count:,}. Lower pipeline.stack or resize."
        )


@dataclass
class Atari(Settings):
    """The usual set-up for the games of ALE (Mnih et al., 2015). An episode is still a whole game."""

    skip: int = redefault(Settings, "skip", 4)
    max_pool: bool = redefault(Settings, "max_pool", True)
    resize: list[int] | None = redefault(Settings, "resize", [84, 84])
    grey: bool = redefault(Settings, "grey", True)
    stack: int = redefault(Settings, "stack", 4)
    clip_reward: bool = redefault(Settings, "clip_reward", True)
    noops: int = setting(30, "A game begins with up to this many frames without an action.", least=0, most=10_000)
    end_on_life_loss: bool = setting(True, "Learn from a lost life as from an ending.", only_if=LEARNING)

    @property
    def watches_lives(self) -> bool:
        return self.end_on_life_loss


@compiled
class Pipeline:
    """A pool writes a flat observation into `latest`, and the one before it into `earlier` if it `pools`."""

    latest: Array
    earlier: Array
    pools: bool
    edits: tuple[Picture | Unchanged, ...]
    frame: Array
    stacker: Stacker

    def __init__(self, settings: Settings, raw: Spaces) -> None:
        spaces = settings.spaces(raw)
        self.latest, self.earlier = zeros(raw.obs.size, raw.obs.dtype), zeros(raw.obs.size, raw.obs.dtype)
        self.pools, self.stacker = settings.max_pool and settings.skip > 1, Stacker(spaces)
        self.frame = zeros(spaces.frame.size, raw.obs.dtype)
        edits: list[Picture | Unchanged] = []
        for source, target in zip(raw.obs.fields, spaces.frame.fields, strict=True):
            latest, edited = source.view(self.latest), target.view(self.frame)
            if settings.edits_pictures and (image := settings.image_of(source)):
                window = settings.window(image)
                size = settings.resize or window[2:]
                edits.append(Picture(latest, source.view(self.earlier), edited, image, window, size, settings.grey))
            else:
                edits.append(Unchanged(latest, edited))
        self.edits = tuple(edits)

    @kernel
    def show(self, obs: Array, opens: bool, pooled: bool) -> None:
        """Bring a row of the batch up to date."""
        for index in range(len(self.edits)):
            self.edits[index].apply(pooled)
        self.stacker.push(obs, self.frame, opens)
