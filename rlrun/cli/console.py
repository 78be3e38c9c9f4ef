import sys

from rich.console import Console


def results_console() -> Console:
    """When piped, a row stays on one line."""
    return Console(highlight=False, width=None if sys.stdout.isatty() else 10_000)
