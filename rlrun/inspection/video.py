"""`rlrun eval --video`: films the first episodes of an evaluation."""

import contextlib
import itertools
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from PIL import Image

from rlrun.algos.agent import Weights
from rlrun.config.schema import Config
from rlrun.envs.pool import global_streams_kept
from rlrun.errors import BadInput, first_line, require_extra
from rlrun.runs.files import whole_file
from rlrun.stages import Stages
from rlrun.trainers.loop import Alarm, run_slice
from rlrun.training.assembly import greedy_actor
from rlrun.training.evaluation import evaluation_batch
from rlrun.training.faults import FaultLedger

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


def film(file: Path, config: Config, origin: Path, policy: Weights, episodes: int, seed: int, longest: int) -> None:
    with contextlib.closing(_frames(config, origin, policy, episodes, seed, longest)) as frames:  # type: ignore[type-var]
        try:
            with whole_file(file.parent, file.name, keep_staging=False) as stream:
                (_write_gif if file.suffix.lower() == ".gif" else _encode)(stream, frames, file.suffix.lower())
        except OSError as error:
            raise BadInput(f"--video {file} cannot be written: {error.strerror}.") from None


def _frames(config: Config, origin: Path, policy: Weights, episodes: int, seed: int, longest: int) -> Iterator[Any]:
    task = config.eval_pool.for_video().open(config.run.task, origin, config.pipeline)
    batch = evaluation_batch(config, task, 1, 0, seed, longest, final=True)
    actor, stages, ledger = greedy_actor(config, batch, origin, policy), Stages(()), FaultLedger(0)
    with global_streams_kept(), contextlib.closing(task.make_pool(batch)) as pool:
        for batch.episode_limit in range(1, episodes + 1):  # So that no reset hides an episode's last state.
            pool.start()
            while True:
                ledger.settle(pool, evaluating=True)
                yield _picture(pool, config.run.task)
                if not batch.asking:
                    break
                run_slice(pool, stages, actor, batch.steps + 1, Alarm())


def _picture(pool: Any, task: str) -> Image.Image:
    try:
        pixels = pool.picture()
    except Exception as error:
        raise BadInput(f"task={task} could not be drawn: {first_line(error)}") from error
    if np.ndim(pixels) != 3:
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
