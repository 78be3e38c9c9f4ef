"""Paths as users type them."""

import os
from pathlib import Path


def user_path(text: str | Path) -> Path:
    """With ~ expanded, which a shell does not do after the = of an override."""
    return Path(os.path.expanduser(text))  # noqa: PTH111 (Path.expanduser raises for an unknown ~name.)


def found_from(origin: Path, text: str) -> Path:
    """A relative path is looked for in `origin`, where the run began, and then in the current folder."""
    places = [folder / user_path(text) for folder in (origin, Path.cwd())]
    return next(filter(os.path.exists, places), places[0])
