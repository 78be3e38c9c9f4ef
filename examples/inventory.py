"""A shop's weekly orders: rlrun train algo=ppo task=examples/inventory.py:Inventory"""

import math

from rlrun.tasks import Space, Spaces, Task, compiled, dataclass, inline, setting

LEAD_TIME, MOST_ORDERED = 3, 15


@inline
def poisson(random, mean):
    count, product = 0, random.random()
    while product > math.exp(-mean):
        count, product = count + 1, product * random.random()
    return count


@compiled
@dataclass
class Inventory(Task):
    """Orders take three weeks to arrive, and a customer who finds the shelf empty is lost."""

    demand: float = setting(5.0, "The mean in a week.", above=0, most=100)
    margin: float = setting(4.0, "The profit on a sale.")
    holding_cost: float = setting(0.5, "Of an item that is left at the end of a week.")
    order_cost: float = setting(6.0, "Of placing an order of any size.")

    state_size = LEAD_TIME  # The stock, and then the orders on their way.
    max_steps = 52

    def spaces(self):
        return Spaces(Space.box([0] * LEAD_TIME, [math.inf] * LEAD_TIME), Space.discrete(MOST_ORDERED + 1))

    def reset(self, state, random):
        state[0] = random.below(20)

    def step(self, state, action, random):
        sold = min(state[0], poisson(random, self.demand))
        left = state[0] - sold
        state[0], state[1], state[2] = left + state[1], state[2], action
        return self.margin * sold - self.holding_cost * left - self.order_cost * (action > 0), False

    def observe(self, state, obs):
        for i in range(LEAD_TIME):
            obs[i] = state[i]


def reorder(obs):
    """The textbook rule, as a baseline: algo=scripted algo.function=examples/inventory.py:reorder"""
    return min(MOST_ORDERED, 29 - obs.sum()) if obs.sum() <= 16 else 0
