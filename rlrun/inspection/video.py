"""`rlrun eval --video`: films the first episodes of an evaluation."""

import contextlib
import itertools
from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from PIL import Image

from rlrun.errors import BadInput, first_line, require_extra
from rlrun.inspection.watching import watch
from rlrun.runs.files import whole_file
from rlrun.training.evaluation import Trial

CODECS = {".mp4": "libx264", ".webm": "libvpx-vp9"}
FRAMES_A_SECOND = 25
LEAST_SIDE = 256
MOST_GIF_FRAMES = 2000
"""A GIF is put together in memory."""


def check_file(file: Path) -> None:
    if file.suffix.lower() in CODECS:
        require_extra("av", f"--video {file.name}", "video")
    elif file.suffix.lower() != ".gif":
        raise BadInput(f"--video {file} must end in .gif, {' or '.join(CODECS)}.")
    if not file.parent.is_dir() or file.is_dir():
        raise BadInput(f"--video {file} must name a file in a folder that exists.")


def film(file: Path, trial: Trial, episodes: int) -> None:
    config = trial.config
    task = config.eval_pool.for_video().open(config.run.task, trial.origin, config.pipeline)
    with contextlib.closing(watch(replace(trial, task=task), episodes)) as states:  # type: ignore[type-var]
        frames = (_picture(pool, config.run.task) for pool, _ in states)
        try:
            with whole_file(file.parent, file.name, keep_staging=False) as stream:
                (_write_gif if file.suffix.lower() == ".gif" else _encode)(stream, frames, file.suffix.lower())
        except OSError as error:
            raise BadInput(f"--video {file} cannot be written: {error.strerror}.") from None


def _picture(pool: Any, task: str) -> Image.Image:
    try:
        pixels = pool.picture()
    except Exception as error:
        raise BadInput(f"task={task} could not be drawn: {first_line(error)}") from error
    pixels = pixels[..., 0] if np.shape(pixels)[2:] == (1,) else pixels
    if np.ndim(pixels) not in (2, 3):
        raise BadInput(f"task={task} draws no picture. A compiled task needs draw(), and one of Gymnasium's render().")
    image = Image.fromarray((pixels * 255 if pixels.dtype.kind == "f" else pixels).astype(np.uint8)).convert("RGB")
    zoom = -(-LEAST_SIDE // max(image.size))
    # Video codecs halve each side.
    return image.resize([side * zoom + side * zoom % 2 for side in image.size], Image.Resampling.NEAREST)


def _write_gif(stream: BinaryIO, frames: Iterator[Image.Image], _: str) -> None:
    first, *others = (
        frame.quantize(method=Image.Quantize.FASTOCTREE) for frame in itertools.islice(frames, MOST_GIF_FRAMES)
    )
    if next(frames, None):
        raise BadInput(f"A GIF takes at most {MOST_GIF_FRAMES:,} frames. Write an .mp4, or lower eval.max_steps.")
    first.save(stream, "GIF", save_all=True, append_images=others, duration=1000 // FRAMES_A_SECOND, loop=0)


def _encode(stream: BinaryIO, frames: Iterator[Image.Image], suffix: str) -> None:
    av, first = require_extra("av", "--video", "video"), next(frames)
    with av.open(stream, "w", suffix[1:]) as container:
        video = container.add_stream(CODECS[suffix], Fraction(FRAMES_A_SECOND), width=first.width, height=first.height)
        for frame in itertools.chain([first], frames):
            container.mux(video.encode(av.VideoFrame.from_image(frame)))
        container.mux(video.encode())
