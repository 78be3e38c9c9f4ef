"""What every basis's settings have."""

from dataclasses import dataclass


@dataclass
class Settings:
    """A table for discrete observations, and tiles for others."""
