"""Pools, which step many environments at once, and the built-in tasks."""
