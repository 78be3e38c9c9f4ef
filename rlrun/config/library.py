"""The YAML files: options of groups, which Hydra composes, and presets and experiments, which are sets of overrides."""

import functools
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from hydra._internal.config_loader_impl import ConfigLoaderImpl
from hydra._internal.utils import create_config_search_path
from hydra.errors import HydraException
from hydra.types import RunMode
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from rlrun.config import reader
from rlrun.config.schema import GROUPS
from rlrun.errors import BadInput, suggest
from rlrun.keys import Values, as_overrides, flatten
from rlrun.limits import DEEPEST
from rlrun.paths import user_path
from rlrun.sources import PACKAGE

PRIMARY = "rlrun"  # Not "config", which a user's conf/ may well have for a program of their own.
DESIGN_KEYS = "sweep", "variants"
"""Those of an experiment that make it a sweep. Their values are left as the file has them."""


def shipped(folder: str) -> Path:
    """A wheel has these folders inside the package, and a checkout has them beside it."""
    return PACKAGE / folder if (PACKAGE / folder).is_dir() else PACKAGE.parent / folder


def _composed(folders: tuple[Path, ...], choices: tuple[tuple[str, str], ...]) -> tuple[dict[str, str], Values]:
    search_path = create_config_search_path(None)
    for folder in reversed(folders):
        search_path.prepend("rlrun", f"{reader.SCHEME}://{folder}")
    try:
        overrides = [f"{group}='{option}'" for group, option in choices]
        composed = ConfigLoaderImpl(search_path).load_configuration(PRIMARY, overrides, RunMode.RUN)
    except BadInput:
        raise
    except RecursionError:
        raise BadInput("The files in conf/ do not compose: one includes itself through its defaults.") from None
    except (OmegaConfBaseException, HydraException, OSError, ValueError) as error:
        raise BadInput(f"The files in conf/ do not compose: {reader.one_line(error)}") from None
    tree: Any = OmegaConf.to_container(composed)
    chosen = tree.pop("hydra")["runtime"]["choices"]
    return {group: chosen[group] for group in GROUPS}, flatten(tree)


_composed_once = functools.cache(_composed)
"""A user's own files may be edited between two calls in a notebook, but rlrun's are not."""


class Library:
    """A file in an earlier folder hides one of the same name in a later folder."""

    def __init__(self, config_dir: Path | None = None, home: Path = Path()) -> None:
        """`home` is the folder with the user's conf/ and experiments/."""
        if config_dir and not config_dir.is_dir():
            raise BadInput(f"--config-dir {config_dir} is not a folder.")
        folders = [
            folder.resolve() for folder in (config_dir, home / "conf", shipped("conf")) if folder and folder.is_dir()
        ]
        self.home, self.folders = home, list(dict.fromkeys(folders))
        self.compose = functools.cache(self._compose)
        self.read = functools.cache(self._read)
        self._including: list[Path] = []

    def _places(self, group: str) -> list[Path]:
        places = [folder / group for folder in self.folders]
        return [self.home / "experiments", *places, shipped("experiments")] if group == "experiment" else places

    def options(self, group: str) -> list[str]:
        files = ((place, file) for place in self._places(group) for file in place.rglob("*.yaml"))
        return sorted({file.relative_to(place).as_posix().removesuffix(".yaml") for place, file in files})

    def find(self, group: str, name: str) -> Path | None:
        files = [place / f"{name}.yaml" for place in self._places(group)]
        if group == "experiment":
            files += [
                self.home / user_path(name),
                *(place / n for place in self._places(group) for n in (name, f"{name}.yml")),
            ]
        return next((file for file in files if _is_file(file)), None)

    def require(self, group: str, name: object) -> Path:
        if file := self.find(group, str(name)):
            return file
        if str(name).endswith((".yaml", ".yml")):
            raise BadInput(f"{group}={name}: there is no such file.")
        raise BadInput(f"Unknown option {group}={name}. {suggest(str(name), self.options(group))}")

    def experiment(self, name: object) -> Values:
        return self.read(self.require("experiment", name)) if name else {}

    def default_option(self, group: str) -> str:
        """Read, not composed, since each composition takes a tenth of a second."""
        return self.read(self.require("", PRIMARY))[group]

    def describe(self, group: str, name: str) -> str:
        """The file's first comment."""
        lines = self.require(group, name).read_text("utf-8-sig", "replace").splitlines()
        return next((line.lstrip("# ") for line in lines if line.startswith("#") and "@package" not in line), "")

    def _compose(self, choices: tuple[tuple[str, str], ...]) -> tuple[dict[str, str], Values]:
        """The option of every group, and the values that those options set."""
        for group, option in choices:
            self.require(group, option)
        unchanging = self.folders == [shipped("conf").resolve()]
        return (_composed_once if unchanging else _composed)(tuple(self.folders), choices)

    def _read(self, file: Path) -> Values:
        """A file of overrides. An option is written as `algo: dqn`, or in a defaults list as Hydra has it."""
        if file.resolve() in self._including:
            raise BadInput(f"{file} includes itself through its defaults.")
        if len(self._including) > DEEPEST:
            raise BadInput(f"{self._including[0]} includes files more than {DEEPEST} deep through its defaults.")
        tree = OmegaConf.to_container(reader.load(file)[0])
        if not (tree and isinstance(tree, dict)) or not isinstance(defaults := tree.pop("defaults", []), list):
            raise BadInput(f"{file} must hold settings, one to a line, such as `steps: 1e5`.")
        values: Values = {}
        self._including.append(file.resolve())
        try:
            for included in self._defaults(file, defaults):
                values |= included
        finally:
            self._including.pop()
        match tree.get("hydra"):
            case {"sweeper": {"params": sweep}, **rest} if rest.keys() <= {"mode"}:  # A sweep, as Hydra writes one.
                values["sweep"] = sweep
                del tree["hydra"]
        design = {key: tree.pop(key) for key in DESIGN_KEYS if key in tree}
        return values | design | as_overrides(tree)

    def _defaults(self, file: Path, entries: list[Any]) -> Iterator[Values]:
        for entry in entries:
            if isinstance(entry, dict):
                yield {str(group).split()[-1].lstrip("/"): option for group, option in entry.items()}
            elif entry != "_self_":
                sibling = file.parent / f"{entry}.yaml"
                yield self.read(sibling if _is_file(sibling) else self.require("experiment", entry))


def _is_file(path: Path) -> bool:
    try:
        return path.is_file()
    except OSError:  # The name is too long, say.
        return False
