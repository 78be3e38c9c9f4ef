"""The options that the linear methods add to the groups, each with the class of its settings."""

ALGORITHMS: dict[str, str] = {}
BASES = {"auto": "rlrun.linear.basis"}
