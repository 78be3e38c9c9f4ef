"""Reads recorded episodes, from any source, into arrays that fit a task."""
