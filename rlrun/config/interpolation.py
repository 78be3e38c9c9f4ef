"""Fills in interpolations such as ${steps}, within a limit on how far they expand."""

import re
from typing import Any

from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from rlrun.errors import BadInput, first_line
from rlrun.keys import Values
from rlrun.limits import values_in

MOST_LOOKUPS = 2000
COUNTER = "rlrun.counted"
INNERMOST = r"(?<!\\)\$\{[^${}]*\}"


def filled_in(pending: Values, tree: dict[str, Any]) -> Values:
    """`tree` has the settings that hold no interpolation."""
    lookups, context, filled = 0, OmegaConf.create(tree), {}

    def count(found: Any) -> Any:
        nonlocal lookups
        lookups += values_in(str(found))
        if lookups > MOST_LOOKUPS:
            raise OverflowError
        return found

    OmegaConf.register_new_resolver(COUNTER, count, replace=True)
    try:
        for key, value in pending.items():
            OmegaConf.update(context, key, _counted(value))
        for key in pending:
            value = OmegaConf.select(context, key, throw_on_missing=True)
            filled[key] = OmegaConf.to_object(value) if OmegaConf.is_config(value) else value
    except (OmegaConfBaseException, RecursionError) as error:
        if lookups > MOST_LOOKUPS:
            raise BadInput(f"{key} expands too far. Interpolations can bring in {MOST_LOOKUPS:,} values.") from None
        raise BadInput(f"{key}={str(pending[key])[:200]} cannot be resolved ({first_line(error)[:200]}).") from None
    return filled


def _counted(value: Any) -> Any:
    """OmegaConf has no limit of its own, so whatever it looks up is passed through the counter."""
    if isinstance(value, dict):
        return {name: _counted(member) for name, member in value.items()}
    if isinstance(value, list):
        return list(map(_counted, value))
    return re.sub(INNERMOST, rf"${{{COUNTER}:\g<0>}}", value) if isinstance(value, str) else value
