"""Summaries of stored runs. Nothing here imports or runs what a run directory names."""
