"""Choosing among discrete actions. An empty `legal` means that all are legal."""

from rlrun.jit import Array, Random, inline


@inline
def random_choice(random: Random, count: int, legal: Array) -> int:
    if len(legal) == 0:
        return random.below(count)
    allowed = 0
    for choice in range(count):
        allowed += legal[choice]
    remaining = random.below(allowed)
    for choice in range(count):
        remaining -= legal[choice]
        if remaining < 0:
            return choice
    return 0


@inline
def best_choice(scores: Array, count: int, legal: Array) -> int:
    """The first legal choice with the highest score. It is legal even if the scores are NaN."""
    best = 0
    while len(legal) > 0 and best < count - 1 and not legal[best]:
        best += 1
    top = scores[best]
    for choice in range(best + 1, count):
        better = (scores[choice] > top) & (len(legal) == 0 or legal[choice])
        best, top = (choice if better else best), (scores[choice] if better else top)
    return best
