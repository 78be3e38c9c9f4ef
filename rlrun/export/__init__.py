"""Writes a run's policy or episodes in other tools' formats."""
