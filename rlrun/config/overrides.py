"""The command line's overrides, in Hydra's grammar."""

import itertools
import math
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Transformer
from hydra.errors import HydraException

from rlrun.errors import BadInput
from rlrun.keys import Values, as_overrides

MOST_JOBS = 100_000
PATH_KEYS = "output", "task", "experiment", "algo.function"
"""Their values are taken as typed, so that spaces, accents and = need no quoting."""


def parse(overrides: Sequence[str]) -> Values:
    """The settings of one run."""
    values: Values = {}
    for override in overrides:
        key, choices = _parse(override, None)
        values |= as_overrides({key: choices[0]})
    return values


def expand(overrides: Sequence[str], options: Callable[[str], list[str]]) -> Iterator[Values]:
    """The settings of each job of a sweep. `options` lists a group's, for glob(...)."""
    axes = dict(_parse(override, options) for override in overrides)
    if math.prod(map(len, axes.values())) > MOST_JOBS:
        longest = max(axes, key=lambda key: len(axes[key]))
        raise BadInput(f"A sweep can have at most {MOST_JOBS:,} jobs. Sweep fewer values of {longest}.")
    return (as_overrides(dict(zip(axes, choices, strict=True))) for choices in itertools.product(*axes.values()))


def _parse(override: str, options: Callable[[str], list[str]] | None) -> tuple[str, list[Any]]:
    key, equals, text = override.lstrip("+").partition("=")
    if key.startswith("~"):
        raise BadInput(f"{override}: a setting cannot be deleted. Give it a value, or use tuned=none to drop a preset.")
    if not (equals and re.fullmatch(r"[\w.-]+", key)):
        raise BadInput(f"{override!r} is not an override. Write KEY=VALUE, with no spaces around the =.")
    if not text:
        raise BadInput(f"{key}= needs a value.")
    if key in PATH_KEYS and text != "null" and not re.match(r"""['"]|(choice|glob)\(""", text):
        return key, text.split(",") if options and key != "output" else [text]
    if re.fullmatch(r"-?\d+(,\d+)*,0\d+(,\d+)*(e-?\d+)?", text):
        raise BadInput(
            f"{override} looks like a decimal comma or a thousands separator. Write numbers as 0.001 or 1_000."
        )
    try:
        [parsed] = OverridesParser.create().parse_overrides([f"value={text}"])
    except HydraException:
        if key.startswith("env.params.") and not re.search(r"""[][{}(),'"]""", text):
            return key, [text]
        raise BadInput(
            f"{override}: that value is not in Hydra's grammar. Quote text, and write a list as [64,64]."
        ) from None
    if not parsed.is_sweep_override():
        return key, [parsed.value()]
    if not options:
        raise BadInput(f"{override} gives several values. Add -m for a sweep. Write a list as [1,2], a decimal as 0.5.")
    if parsed.is_interval_sweep():
        raise BadInput(f"{override}: a sweep needs a list of values or a range(...), not an interval.")
    if parsed.is_choice_sweep() and hasattr(parsed.value(), "filter"):
        choices = parsed.value().filter(options(key))  # type: ignore[union-attr]
    else:
        choices = list(itertools.islice(parsed.sweep_iterator(Transformer.identity), MOST_JOBS + 1))
    if not choices:
        raise BadInput(f"{override} gives no values.")
    return key, [_plain(choice) for choice in choices]


def _plain(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_plain, value))
    if isinstance(value, dict):
        return {_plain(name): _plain(item) for name, item in value.items()}
    return getattr(value, "text", value)  # Hydra keeps the quotes of a sweep's strings.
