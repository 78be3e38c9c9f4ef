"""Settings as a tree, and by dotted key."""

from typing import Any

Values = dict[str, Any]
"""Settings by dotted key. A group's own key holds its option."""
SAME = " == "
"""Joins the names of variants that came out the same."""


def flatten(tree: dict[Any, Any], prefix: str = "") -> Values:
    """A task's parameter stays whole, even if it is a mapping."""
    flat: Values = {}
    for name, value in tree.items():
        key = f"{prefix}{name}"
        nested = isinstance(value, dict) and not key.startswith("env.params.")
        flat |= flatten(value, f"{key}.") if nested else {key: value}
    return flat


def nest(flat: Values) -> dict[str, Any]:
    tree: dict[str, Any] = {}
    for key, value in flat.items():
        *parents, name = key.split(".")
        node = tree
        for parent in parents:
            child = node.get(parent)
            node[parent] = node = dict(child) if isinstance(child, dict) else {}
        node[name] = value
    return tree


def as_overrides(tree: dict[Any, Any]) -> Values:
    """Flat, with the keys that a user would type: `algo` for `algo.name`."""
    return {key.removesuffix(".name") if key.count(".") == 1 else key: value for key, value in flatten(tree).items()}
