"""The loop, and the ways of running it on threads."""
