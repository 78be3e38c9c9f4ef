"""Who has which seat in each game, and the agent that lets each of them move."""

from dataclasses import dataclass

import numpy as np

from rlrun.algos.agent import Agent
from rlrun.contract.game import OPENER, OWN, RIVAL, GameBatch, Player, seat_in
from rlrun.games.league import ITSELF, League
from rlrun.games.side import Side
from rlrun.jit import Array, Random, Saved, compiled, fill, is_part, kernel, zeros

SEATING_STREAM = -1


@compiled
class Seating:
    """The sides are that of the policy whom the run is about, that of the random openings, and each rival's."""

    game: GameBatch
    own: Side
    sides: tuple[Side, ...]
    league: League
    least_opening: int
    most_opening: int
    random: Random
    # For each game.
    seat: Saved[Array]
    rival: Saved[Array]
    rival_step: Saved[Array]  # When the rival joined the league.
    opening: Saved[Array]
    moving: Array  # The side that is asked.
    asked: Array  # For each side.

    def __init__(self, game: GameBatch, league: League, opening: tuple[int, int]) -> None:
        self.game, self.league, self.random, (self.least_opening, self.most_opening) = game, league, Random(0), opening
        self.sides = tuple(Side(game, number) for number in range(RIVAL + len(league.ratings)))
        self.own, self.asked = self.sides[OWN], zeros(len(self.sides), bool)
        self.seat, self.rival, self.rival_step, self.opening, self.moving = (
            zeros(game.size, np.int64) for _ in range(5)
        )

    @kernel
    def ask(self) -> None:
        game = self.game
        fill(self.asked, False)
        for side in range(len(self.sides)):
            self.sides[side].clear()
        for env in range(game.size):
            if game.asks[env]:
                if game.t[env] == 0:
                    self._begin(env)
                self.moving[env] = side = self._side_to_move(env)
                self.sides[side].ask(env)
                self.asked[side] = True

    def _begin(self, env: int) -> None:
        self.random.restart(self.game.episode_seed[env], SEATING_STREAM)
        self.seat[env], self.rival[env] = seat_in(self.game.episode[env]), self.league.pick(self.random)
        self.rival_step[env] = ITSELF if self.rival[env] == ITSELF else self.league.joined_at[self.rival[env]]
        self.opening[env] = self.least_opening + self.random.below(self.most_opening - self.least_opening + 1)
        for side in range(len(self.sides)):
            self.sides[side].begin(env)

    def _side_to_move(self, env: int) -> int:
        if self.game.t[env] < self.opening[env]:
            return OPENER
        own = self.game.actor[env] == self.seat[env] or self.rival[env] == ITSELF
        return OWN if own else RIVAL + self.rival[env]

    @kernel
    def answer(self) -> None:
        for env in range(self.game.size):
            if self.game.asks[env]:
                self.sides[self.moving[env]].answer(env)
                self.game.player[env] = min(self.moving[env], RIVAL)

    def outcome(self, env: int) -> int:
        return self.game.outcome[env] * (1 - 2 * self.seat[env])

    def is_void(self, env: int) -> bool:
        """Whether an evaluation's opening has left either player no move. Asking it of one alone would favour that."""
        return self.least_opening > 0 and not (self.own.has_moved(env) and self.sides[RIVAL].has_moved(env))

    @kernel
    def settle(self) -> None:
        """A game in which a newer snapshot took the rival's place is not rated."""
        self.own.settle()
        for env in range(self.game.size):
            rival = self.rival[env]
            ended = self.game.completes[env] and self.game.ends(env)
            if ended and rival != ITSELF and self.rival_step[env] == self.league.joined_at[rival]:
                self.league.rate(rival, self.outcome(env))


@dataclass
class Match(Agent):
    """All the players, as the one agent that the loop knows."""

    seating: Seating
    own: Agent
    others: tuple[Player, ...]  # From the opener on.

    def act(self) -> None:
        self.seating.ask()
        if self.seating.asked[OWN]:
            self.own.act()
        for other in range(len(self.others)):
            if self.seating.asked[OPENER + other]:
                self.others[other].act()
        self.seating.answer()

    def observe(self) -> None:
        self.seating.settle()
        self.own.observe()

    def wants_update(self) -> bool:
        return self.own.wants_update()

    def update(self) -> bool:
        return self.own.update()


@compiled
class CompiledMatch(Match):
    act, observe = kernel(Match.act), kernel(Match.observe)
    wants_update, update = kernel(Match.wants_update), kernel(Match.update)


def match(seating: Seating, own: Agent, others: tuple[Player, ...]) -> Match:
    return (CompiledMatch if all(map(is_part, (own, *others))) else Match)(seating, own, others)
