"""The parameters of a game of Weiss Schwarz, and the spaces that follow from them."""

import functools
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import weiss_sim

from rlrun.contract import Space, Spaces
from rlrun.contract.reading import Reading
from rlrun.envs.weiss import SHAPING
from rlrun.errors import BadInput, first_line, suggest
from rlrun.limits import read_small
from rlrun.settings import setting

STAGE_SLOT = "card", 2.0, 1.0, 5000.0, 2.0, 2.0, 1.0
"""A card's id, and the usual size of its status, attack flag, power, soul, soul now and side-attack flag."""
SIZES = {"phase": 4, "decision_kind": 4, "last_action_kind": 10, "last_action_arg0": 5, "attack_counter_power": 2000}
SIZES |= {"choice_page_start": 16, "choice_total": 10, "deck_count": 25, "waiting_room_count": 25}
SIZES |= {"clock_count": 3, "hand_count": 4, "stock_count": 5}
OPEN_PILES = "climax_top", "level_top", "clock_top", "waiting_room_top", "resolution_top"
FACE_DOWN = "deck", "stock_top"
DECK_SIZE = 50
ORDERED_HAND = 10
"""Actions name a card by its place in the hand, so these places are told apart. A hand is seldom larger."""


@dataclass
class Rules:
    deck: str | list[int] = setting("starter_deck_ws02_v1", "A preset's name, a .json file, or 50 card ids.")
    second_deck: str | list[int] | None = setting(None, "That of seat 1. null is the same.")
    damage_reward: float = setting(0.0, "For each point of damage dealt, less that taken.", least=0)
    level_reward: float = setting(0.0, "For each level that the other seat goes up, less one's own.", least=0)
    board_reward: float = setting(0.0, "For each character gained on the stage, less the other seat's.", least=0)
    no_progress_penalty: float = setting(0.0, "For a decision that changes nothing.", least=0)

    @property
    def is_shaped(self) -> bool:
        return any(getattr(self, name) for name in SHAPING)

    @functools.cached_property
    def decks(self) -> list[list[int]]:
        first = _cards(self.deck, "deck")
        return [first, first if self.second_deck is None else _cards(self.second_deck, "second_deck")]

    def engine(self, games: int, threads: int) -> tuple[Any, Any]:
        """Its own limits are out of reach, since it shows no seat's view of a game that it cuts off."""
        rewards = weiss_sim.RewardOverrides(
            terminal_win=1.0, terminal_loss=-1.0, terminal_draw=0.0, terminal_timeout=0.0,
            enable_shaping=self.is_shaped, **{name: getattr(self, name) for name in SHAPING},
        )  # fmt: skip
        return weiss_sim.make_pool(
            "train", games, deck_lists=self.decks, max_decisions=2**31, max_ticks=2**31, num_threads=threads or 1,
            reward_json=json.dumps(rewards.to_dict()), error_policy="raise", observation_visibility="public",
            layout="i16_legal_ids_nometa",
        )  # fmt: skip

    def spaces(self) -> Spaces:
        obs = Space.box(np.full(weiss_sim.OBS_LEN, -(2**15)), np.full(weiss_sim.OBS_LEN, 2**15 - 1), np.int16)
        reading = _reading(sorted({card for deck in self.decks for card in deck}))
        actions, encoding = Space.discrete(weiss_sim.ACTION_SPACE_SIZE), f"weiss-sim {weiss_sim.SPEC_HASH}"
        return Spaces(obs, actions, listed=True, seats=2, reading=reading, encoding=encoding)


def _cards(deck: str | list[int], name: str) -> list[int]:
    presets = weiss_sim.cards.presets()
    if isinstance(deck, str) and deck not in presets and not deck.endswith(".json"):
        raise BadInput(f"env.params.{name}={deck} is not a preset or a .json file. {suggest(deck, presets)}")
    try:
        if isinstance(deck, str) and deck not in presets:
            deck = _read_deck(Path(deck))
        # In the order of weiss-sim's deck builder, which a seed's shuffle depends on.
        return sorted(weiss_sim.cards.resolve_deck(deck, rules_profile="approx", card_pool="all"))
    except (OSError, ValueError, TypeError, OverflowError, RecursionError, weiss_sim.WeissSimError) as error:
        raise BadInput(f"env.params.{name} is not a deck that can be played: {first_line(error)}") from None


def _read_deck(file: Path) -> Any:
    """weiss-sim writes out the counts before it checks their sum."""
    deck = json.loads(read_small(file))
    if not isinstance(deck, list | dict):
        raise ValueError("it must hold a list of card ids, or counts by card")
    if isinstance(deck, dict) and sum(abs(int(count)) for count in deck.values()) > DECK_SIZE:
        raise ValueError(f"its counts come to more than {DECK_SIZE} cards")
    return deck


def _reading(cards: list[int]) -> Reading:
    """The engine shows a seat the order of its own deck and stock, which lie face down. They are left out."""
    layout = json.loads(weiss_sim.observation_spec_json())
    sizes = {field["index"]: SIZES.get(field["name"], 1) for field in layout["header_fields"]}
    groups: list[list[int]] = []
    hidden: list[int] = []
    own, other = layout["player_blocks"]
    parts = [(block["base"], part, block is own) for block in (own, other) for part in block["slices"]]
    for base, part, is_own in parts + [(0, part, True) for part in layout["tail_slices"]]:
        name, entries = part["name"], list(range(base + part["start"], base + part["start"] + part["len"]))
        if name == "stage":
            groups += [[entry] for entry in entries[:: len(STAGE_SLOT)]]
            roles = zip(entries, STAGE_SLOT * part["len"], strict=False)
            sizes |= {entry: size for entry, size in roles if size != "card"}
        elif name == "hand" and is_own:
            groups += [*([entry] for entry in entries[:ORDERED_HAND]), entries[ORDERED_HAND:]]
        elif name in FACE_DOWN:
            hidden += entries
        elif name in OPEN_PILES:
            groups.append(entries)
        elif name.endswith("_count") or name in ("reason", "context"):
            sizes |= dict.fromkeys(entries, SIZES.get(name, 1))
    return Reading(list(sizes), list(map(float, sizes.values())), groups, cards, hidden)
