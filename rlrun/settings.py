"""How a part declares its settings, and how a user's values are checked against them."""

import contextlib
import dataclasses
import functools
import math
import types
from collections.abc import Callable
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

from rlrun.errors import BadInput, suggest
from rlrun.limits import check_depth

LARGEST_COUNT = 10**15

_hints_of = functools.lru_cache(256)(get_type_hints)  # A sweep builds each class for every job.


@dataclasses.dataclass(frozen=True)
class Rule:
    doc: str = ""
    least: float | None = None
    above: float | None = None
    most: float | None = None
    below: float | None = None
    only_if: tuple[str, Callable[[Any], bool]] | None = None
    """When the setting has an effect: in words that begin with a key, and as a test of that key's section."""


def setting(default: Any, doc: str, **limits: Any) -> Any:
    """A dataclass field with a `Rule`. The limits of a list hold for each of its items."""
    return _field(default, {"rule": Rule(doc, **limits)})


def _field(default: Any, metadata: Any) -> Any:
    if isinstance(default, list | dict):
        return dataclasses.field(default_factory=default.copy, metadata=metadata)
    return dataclasses.field(default=default, metadata=metadata)


def redefault(cls: type, name: str, default: Any) -> Any:
    """An inherited setting, with another default."""
    return _field(default, fields_of(cls)[name].metadata)


def rule_of(field: dataclasses.Field[Any]) -> Rule:
    return field.metadata.get("rule", Rule())


def default_of(field: dataclasses.Field[Any]) -> Any:
    return field.default if field.default_factory is dataclasses.MISSING else field.default_factory()


def fields_of(cls: type) -> dict[str, dataclasses.Field[Any]]:
    return {field.name: field for field in dataclasses.fields(cls)}


def build(cls: type, values: dict[str, Any], prefix: str) -> Any:
    """An instance of a settings class. `prefix` is what the user types before each name."""
    fields = fields_of(cls)
    for name in values.keys() - fields.keys():
        raise BadInput(f"Unknown setting {prefix}{name}. {suggest(prefix + name, (prefix + key for key in fields))}")
    checked, hints = {}, _hints_of(cls)
    for name, value in values.items():
        try:
            check_depth(value)
        except ValueError as error:
            raise BadInput(f"{prefix}{name} cannot be used: {error}.") from None
        try:
            checked[name] = _convert(value, hints[name], rule_of(fields[name]))
        except ValueError as error:
            raise BadInput(f"{prefix}{name} must be {error}, not {_shown(value)}.") from None
    return cls(**checked)


def _shown(value: Any) -> str:
    text = "null" if value is None else str(value).lower() if isinstance(value, bool) else repr(value)
    return text if len(text) < 60 else text[:57] + "..."


def _convert(value: Any, hint: Any, rule: Rule) -> Any:
    origin, options = get_origin(hint), get_args(hint)
    if origin in (Union, types.UnionType):
        for option in options:
            with contextlib.suppress(ValueError):
                return _convert(value, option, rule)
    elif origin is Literal:
        if value in options:
            return value
    elif origin is list:
        with contextlib.suppress(ValueError):
            if isinstance(value, list):
                return [_convert(item, options[0], rule) for item in value]
    elif hint in (int, float):
        if (number := _number(value, hint, rule)) is not None:
            return number
    elif hint is bool and str(value).lower() in ("true", "false"):
        return str(value).lower() == "true"
    elif isinstance(value, origin or hint) and not (hint is str and "\0" in value):  # No path can hold that.
        return value
    raise ValueError(describe(hint, rule))


def _number(value: Any, hint: type, rule: Rule) -> Any:
    try:
        number = float(value)  # Text too, since YAML reads "5" and 1e5 as text in some places.
    except (TypeError, ValueError, OverflowError):
        return None
    fits = (
        math.isfinite(number)
        and not isinstance(value, bool)
        and (hint is float or (number.is_integer() and abs(number) <= LARGEST_COUNT))
        and (rule.least is None or number >= rule.least)
        and (rule.above is None or number > rule.above)
        and (rule.most is None or number <= rule.most)
        and (rule.below is None or number < rule.below)
    )
    return hint(number) if fits else None


def describe(hint: Any, rule: Rule) -> str:
    """The values that a setting takes, in words."""
    origin, options = get_origin(hint), get_args(hint)
    if origin in (Union, types.UnionType):
        return " or ".join(describe(option, rule) for option in options)
    if origin is Literal:
        return " or ".join(options)
    if origin is list:
        return f"a list in brackets, each item {describe(options[0], rule)}"
    if hint not in (int, float):
        return {bool: "true or false", str: "text", dict: "a mapping", type(None): "null"}.get(
            origin or hint, str(hint)
        )
    most = LARGEST_COUNT if hint is int and rule.most is None else rule.most
    bounds = {"at least": rule.least, "above": rule.above, "at most": most, "below": rule.below}
    limits = " and ".join(f"{words} {_bound(bound)}" for words, bound in bounds.items() if bound is not None)
    return ("a whole number" if hint is int else "a number") + (f" ({limits})" if limits else "")


def _bound(bound: float) -> str:
    return f"{bound:.0e}".replace("+", "") if bound >= 1e10 else f"{bound:,}"
