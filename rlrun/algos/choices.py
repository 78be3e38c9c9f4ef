"""Choosing among discrete actions, of which `legal` allows some, in either of its forms."""

from rlrun.contract.legal import NONE, action_at, is_list, places
from rlrun.jit import Array, Random, inline


@inline
def random_choice(random: Random, count: int, legal: Array) -> int:
    if len(legal) == 0 or is_list(legal):
        return action_at(legal, random.below(places(legal, count)))
    allowed = 0
    for choice in range(count):
        allowed += legal[choice] != 0
    remaining = random.below(allowed)
    for choice in range(count):
        remaining -= legal[choice] != 0
        if remaining < 0:
            return choice
    return 0


@inline
def best_choice(scores: Array, count: int, legal: Array) -> int:
    """The first legal choice with the highest score. It is legal even if the scores are NaN."""
    first, end = 0, places(legal, count)
    while first < end - 1 and action_at(legal, first) == NONE:
        first += 1
    best = max(action_at(legal, first), 0)
    top = scores[best]
    for place in range(first + 1, end):
        choice = action_at(legal, place)
        better = (choice != NONE) & (scores[max(choice, 0)] > top)
        best, top = (choice if better else best), (scores[max(choice, 0)] if better else top)
    return best
