"""The command line's overrides, in Hydra's grammar."""

import re
from collections.abc import Callable, Sequence
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import RangeSweep, Transformer
from hydra.errors import HydraException

from rlrun.errors import BadInput
from rlrun.keys import Values, as_overrides

MOST_JOBS = 100_000
MOST_CHARACTERS = 100_000
LARGEST_END = 1e20
PATH_KEYS = {"output", "task", "experiment", "algo.function", "variant", "launcher.scheduler_file"}
PATH_KEYS |= {"opponent", "eval.opponent", "demos", "init_from"}
"""Their values are taken as typed, so that spaces, accents and = need no quoting."""
RUN_KEYS = {"opponent", "eval.opponent", "demos", "init_from", "algo.policy"}


def parse(overrides: Sequence[str]) -> Values:
    """The settings of one run."""
    values: Values = {}
    for key, text in map(split, overrides):
        values |= as_overrides({key: choices(key, text, None)[0]})
    return values


def split(override: str) -> tuple[str, str]:
    key, equals, text = override.lstrip("+").partition("=")
    if key.startswith("~"):
        raise BadInput(f"{override}: a setting cannot be deleted. Give it a value, or use tuned=none to drop a preset.")
    if not (equals and re.fullmatch(r"[\w.-]+", key)):
        raise BadInput(f"{override!r} is not an override. Write KEY=VALUE, with no spaces around the =.")
    if not text:
        raise BadInput(f"{key}= needs a value.")
    return key, text


def in_grammar(key: str, text: str) -> Any:
    """Hydra's `Override`, or None for text that is taken as typed."""
    if key in PATH_KEYS and text != "null" and not re.match(r"""['"]|(choice|glob)\(""", text):
        return None
    if len(text) > MOST_CHARACTERS:
        raise BadInput(f"The value of {key} is longer than {MOST_CHARACTERS:,} characters. Use range(...), or a file.")
    if re.fullmatch(r"-?\d+(,\d+)*,0\d+(,\d+)*(e-?\d+)?", text):
        raise BadInput(
            f"{key}={text} looks like a decimal comma or a thousands separator. Write numbers as 0.001 or 1_000."
        )
    try:
        return OverridesParser.create().parse_overrides([f"value={text}"])[0]
    except (HydraException, RecursionError, ValueError):
        if key.startswith("env.params.") and not re.search(r"""[][{}(),'"]""", text):
            return None
        raise BadInput(
            f"{key}={text[:200]}: that value is not in Hydra's grammar. Quote text, and write a list as [64,64]."
        ) from None


def choices(key: str, text: str, options: Callable[[str], list[str]] | None) -> list[Any]:
    """The values that the text stands for. `options` lists a group's, for glob(...). Without it, there must be one."""
    if key in RUN_KEYS and text == "latest":
        from rlrun.runs.directory import latest

        return [str(latest())]
    parsed, override = in_grammar(key, text), f"{key}={text}"
    if parsed is None:
        several = options and key in PATH_KEYS and key != "output"
        return [name.strip() for name in text.split(",")] if several else [text]
    if not parsed.is_sweep_override():
        return [parsed.value()]
    if not options:
        advice = "It takes only one." if key.startswith("launcher") else "Add -m for a sweep."
        raise BadInput(f"{override} gives several values. {advice} Write a list as [1,2], a decimal as 0.5.")
    if parsed.is_interval_sweep():
        raise BadInput(f"{override}: a sweep needs a list of values or a range(...). An interval is for rlrun tune.")
    if parsed.is_choice_sweep() and hasattr(parsed.value(), "filter"):
        values = parsed.value().filter(options(key))
    else:
        if isinstance(span := parsed.value(), RangeSweep):
            _check_range(key, span)
        values = list(parsed.sweep_iterator(Transformer.identity))
    if not values:
        raise BadInput(f"{override} gives no values.")
    return list(map(_plain, values))


def too_many_jobs(key: str) -> BadInput:
    return BadInput(f"A sweep can have at most {MOST_JOBS:,} jobs. Sweep fewer values of {key}.")


def _check_range(key: str, span: Any) -> None:
    """By arithmetic, since shuffle(...) would write out the whole of it."""
    if not span.step or not all(abs(end) < LARGEST_END for end in (span.start, span.stop, span.step)):
        raise BadInput(f"The range of {key} needs ends below {LARGEST_END:.0e}, and a step that is not 0.")
    if abs(span.stop - span.start) >= (MOST_JOBS + 1) * abs(span.step):
        raise too_many_jobs(key)


def _plain(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_plain, value))
    if isinstance(value, dict):
        return {_plain(name): _plain(item) for name, item in value.items()}
    return getattr(value, "text", value)  # Hydra keeps the quotes of a sweep's strings.
