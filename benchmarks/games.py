"""Judges the runs of `experiment=games`, and prints a table: python -m benchmarks.games FOLDER

Nim and TicTacToe are searched exhaustively, and Weiss Schwarz is played in a loop that uses weiss-sim directly.
"""

import sys
from pathlib import Path

import numpy as np

import rlrun
from rlrun.games.record import Record
from rlrun.runs.directory import find_runs

LINES = np.array([(0, 1, 2), (3, 4, 5), (6, 7, 8), (0, 3, 6), (1, 4, 7), (2, 5, 8), (0, 4, 8), (2, 4, 6)])
GAMES, FIRST_SEED = 2000, 10**9


def nim(run: rlrun.Run) -> str:
    stones = np.array([count for count in range(1, 11) if count % 3])
    left = stones - 1 - run.policy().act(stones, stones[:, None] > np.arange(2))
    return f"{np.count_nonzero(left % 3)} wrong moves in the {len(stones)} won positions"


def tic_tac_toe(run: rlrun.Run) -> str:
    """Every reply to the policy's moves, from both seats. A board is [cell, whose], with the policy's marks first."""
    policy, lost, ended = run.policy(), 0, 0
    for moves_first in True, False:
        boards, own = np.zeros((1, 9, 2), np.int8), moves_first
        while len(boards):
            free = ~boards.any(2)
            rows, cells = (
                (np.arange(len(boards)), policy.act(boards.reshape(-1, 3, 3, 2), free)) if own else np.nonzero(free)
            )
            boards = boards[rows]
            boards[np.arange(len(rows)), cells, int(not own)] = 1
            won = boards[:, LINES, int(not own)].all(2).any(1)
            over = won | boards.any(2).all(1)
            lost, ended = lost + np.count_nonzero(won) * (not own), ended + np.count_nonzero(over)
            boards, own = boards[~over], not own
    return f"loses {lost} of {ended} branches"


def connect_four(run: rlrun.Run) -> str:
    records = {name: run.contest(name, episodes=GAMES) for name in ("random", "minimax", "minimax-4")}
    return ", ".join(f"wins {record.wins / GAMES:.1%} against {name}" for name, record in records.items())


def weiss(run: rlrun.Run) -> str:
    return "; ".join(f"{name}: {weiss_record(run, name)}" for name in ("random", "base", "aggressive", "control"))


def weiss_record(run: rlrun.Run, opponent: str) -> Record:
    import weiss_sim

    deck = weiss_sim.cards.builder(initial="starter_deck_ws02_v1").build(rules_profile="approx", card_pool="all")
    pool, buffers = weiss_sim.make_pool("train", GAMES, deck_lists=[deck, deck], error_policy="raise", layout="mask")
    games, policy, random = np.arange(GAMES), run.policy(), np.random.default_rng(0)
    buffers.reset_indices_with_episode_seeds(games.tolist(), (FIRST_SEED + games).tolist())
    seats, live, outcome = games // 2 % 2, np.ones(GAMES, bool), np.zeros(GAMES, int)
    while live.any():
        own = live & (buffers.actor == seats)
        buffers.actions[:] = (random.random(buffers.masks.shape, np.float32) + buffers.masks).argmax(1)
        if opponent != "random":
            theirs, chosen = np.flatnonzero(live & ~own), np.zeros(np.count_nonzero(live & ~own), np.uint16)
            pool.choose_heuristic_public_profile_actions_into(theirs.astype(np.uint32), chosen, opponent)
            buffers.actions[theirs] = chosen
        buffers.actions[own] = policy.act(buffers.obs[own], buffers.masks[own])
        buffers.step(buffers.actions)
        assert not buffers.engine_status[live].any()
        outcome += (live & buffers.terminated) * np.where(own, 1, -1) * buffers.rewards.astype(int)
        live &= ~(buffers.terminated | buffers.truncated)
    return Record.of({"outcome": outcome, "game_hash": pool.state_fingerprint_batch()})


JUDGES = {
    "Nim": nim,
    "TicTacToe": tic_tac_toe,
    "tictactoe_v3": tic_tac_toe,
    "ConnectFour": connect_four,
    "weiss": weiss,
}

if __name__ == "__main__":
    print("| Game | algo | seed | Steps | Result |\n" + "| --- " * 5 + "|")
    for run in map(rlrun.load, find_runs(Path(sys.argv[1]))):
        task, algo, seed = run.config["task"], run.config["algo"]["name"], run.config["seed"]
        facts = task, algo, seed, f"{run.manifest['steps']:,}", JUDGES[task](run)
        print("|", " | ".join(map(str, facts)), "|", flush=True)
