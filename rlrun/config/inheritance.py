"""The settings that a run takes from `init_from`, since the weights' shapes and meaning depend on them."""

from pathlib import Path

from rlrun.config.schema import Config
from rlrun.errors import BadInput
from rlrun.keys import Values, as_overrides
from rlrun.paths import found_from
from rlrun.runs import directory

APPROXIMATORS = "net", "basis"
FREE = "net.precision", "net.sequence"


def _shaping(config: Config) -> Values:
    return {
        key: value
        for key, value in as_overrides(config.to_tree()).items()
        if key == "normalize.obs" or (key.partition(".")[0] in APPROXIMATORS and key not in FREE)
    }


class Inheritance:
    def __init__(self, parent: str, origin: Path) -> None:
        self.parent = parent
        try:
            config = Config.read(directory.locate(found_from(origin, parent)))
        except BadInput as error:
            raise BadInput(f"init_from={parent}: {error}") from None
        self.algo, self.values = config.names["algo"], _shaping(config)

    def check(self, config: Config) -> None:
        """Refuse a run whose own settings have overridden them."""
        ours, misfit = _shaping(config), f"init_from={self.parent} does not fit"
        for group in {*APPROXIMATORS} & ours.keys() - self.values.keys():
            raise BadInput(f"{misfit}: its algo={self.algo} has no {group}.")
        if theirs := [f"{key}={self.values.get(key)}" for key in ours if ours[key] != self.values.get(key)]:
            raise BadInput(f"{misfit}: it has {' '.join(theirs)}. Give this run the same.")
