"""Seats policies at a game, so that each takes it for a task of its own."""
