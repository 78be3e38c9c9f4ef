"""Reads a user's YAML file, in the same way for rlrun and for Hydra."""

import contextlib
import io
import math
import re
from pathlib import Path
from typing import Any

import yaml
from hydra._internal.core_plugins.file_config_source import FileConfigSource
from hydra._internal.sources_registry import SourcesRegistry
from hydra.plugins.config_source import ConfigResult
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from rlrun.errors import BadInput
from rlrun.limits import DEEPEST, check_yaml, read_small

SCHEME = "rlrun"
MOST_INCLUDED = 10_000
PACKAGE_LINE = r"(?:^|[\r\n])\ufeff?#[ \t]*@package[ \t]+(\S+)"


def load(file: Path) -> tuple[Any, str]:
    """Its content as OmegaConf holds it, and its text."""
    text = ""
    try:
        data = read_small(file)
        text = yaml.reader.Reader(data).prefix(len(data)).removesuffix("\0")
        with contextlib.suppress(yaml.YAMLError):  # The parser that follows words it better.
            check_yaml(text)
        return OmegaConf.load(io.StringIO(text)), text
    except yaml.reader.ReaderError as error:
        raise BadInput(f"{file} is not plain text in UTF-8, at position {error.position:,}. Save it as that.") from None
    except yaml.YAMLError as error:
        hint = ". It has a no-break space, which YAML does not take for a space." * ("\xa0" in text)
        problem = one_line(error).replace('in "<file>", ', "at ")
        raise BadInput(f"{file} is not valid YAML: {problem}{hint}") from None
    except RecursionError:
        raise BadInput(f"{file} cannot be read: it is nested more than {DEEPEST} deep.") from None
    except (OmegaConfBaseException, OSError, ValueError) as error:
        raise BadInput(f"{file} cannot be read: {one_line(error)}.") from None


def one_line(error: Exception) -> str:
    return " ".join(str(error).partition("\n\n")[0].split())[:300]


class Source(FileConfigSource):
    """Hydra's own sets no limits, and overlooks `# @package` after a byte-order mark, a comment or `---`."""

    def __init__(self, provider: str, path: str) -> None:
        super().__init__(provider, path)
        self.branches: dict[Path, int] = {}

    @staticmethod
    def scheme() -> str:
        return SCHEME

    def load_config(self, config_path: str) -> ConfigResult:
        config, text = load(file := Path(self.path, self._normalize_file_name(config_path)))
        self._note_defaults(file, OmegaConf.to_container(config))
        package = re.search(PACKAGE_LINE, text)
        return ConfigResult(self.provider, self.full_path(), config, {"package": package[1] if package else None})

    def _note_defaults(self, file: Path, tree: Any) -> None:
        """Hydra follows each entry anew, so the lengths of these lists can multiply."""
        if isinstance(tree, dict) and isinstance(entries := tree.get("defaults"), list):
            self.branches[file] = max(1, len(entries) - entries.count("_self_"))
        if math.prod(self.branches.values()) > MOST_INCLUDED:
            raise BadInput(f"The defaults lists in {self.path} multiply to more than {MOST_INCLUDED:,} entries.")


SourcesRegistry.instance().register(Source)
