"""Names and numbers as a report writes them."""

import json
from typing import Any

from rich.text import Text


def printable(text: str) -> str:
    """Users' words with their control characters spelled out, so that no escape code takes effect."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)


def plain(text: str, style: str = "") -> Text:
    """The same for rich, whose markup is not read."""
    return Text(printable(text), style)


def label(settings: dict[str, Any]) -> str:
    return " ".join(
        f"{key}={value if isinstance(value, str) else json.dumps(value, separators=(',', ':'), default=str)}"
        for key, value in settings.items()
    )


def score_text(value: float | None) -> str:
    if value is None:
        return "-"
    return f"{value:,.1f}" if 100 <= abs(value) < 1e12 else f"{value:.4g}"


def interval_text(low: float | None, high: float | None) -> str:
    return "-" if low is None else f"{score_text(low)} to {score_text(high)}"


def count_text(value: float | None) -> str:
    if value is None:
        return "-"
    size, suffix = next(
        (pair for pair in ((1e9, "G"), (1e6, "M"), (1e3, "k")) if abs(value) >= pair[0] * 0.9995), (1, "")
    )
    return f"{value / size:.3g}{suffix}"
