"""Distributions over the legal ones of some discrete actions."""

import math

from rlrun.jit import Array, Random, inline


@inline
def softmax(scores: Array, temperature: float, legal: Array, chances: Array) -> None:
    top, total = -math.inf, 0.0
    for action in range(len(chances)):
        top = max(top, scores[action]) if legal[action] else top
    for action in range(len(chances)):
        chances[action] = math.exp((scores[action] - top) / temperature) if legal[action] else 0.0
        total += chances[action]
    for action in range(len(chances)):
        chances[action] /= total


@inline
def mix(shares: Array, epsilon: float, legal: Array, chances: Array) -> None:
    """In proportion to `shares`, but uniform with chance `epsilon`, or if no legal action has a share."""
    total, allowed = 0.0, 0
    for action in range(len(chances)):
        total += shares[action] * legal[action]
        allowed += legal[action]
    even, scale = (epsilon / allowed, (1 - epsilon) / total) if total else (1 / allowed, 0.0)
    for action in range(len(chances)):
        chances[action] = (even + scale * shares[action]) * legal[action]


@inline
def draw(chances: Array, legal: Array, random: Random) -> int:
    """It is legal even if the chances are NaN."""
    left, chosen = random.random(), 0
    for action in range(len(chances)):
        chosen = action if legal[action] & (chances[action] != 0) & (not left < 0) else chosen
        left -= chances[action]
    return chosen
