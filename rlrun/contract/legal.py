"""A row of legal actions, in either of its forms.

A *mask* has a bool for each action, or no columns if all are legal. A *list* is of uint16: a count, and then that many
ids in increasing order. The work on a list is in proportion to its count.
"""

import numpy as np

from rlrun.jit import Array, fill, inline

ID = np.uint16
BITS = 16
MOST_LISTED = 2**BITS - 1
NONE = -1


@inline
def is_list(legal: Array) -> bool:
    return legal.itemsize == 2


@inline
def places(legal: Array, actions: int) -> int:
    """How many there are for `action_at`."""
    return int(np.int64(legal[0])) if is_list(legal) else actions


@inline
def action_at(legal: Array, place: int) -> int:
    """A legal action, or NONE."""
    if is_list(legal):
        return int(np.int64(legal[1 + place]))
    return place if len(legal) == 0 or legal[place] else NONE


@inline
def used(legal: Array) -> int:
    return 1 + places(legal, 0) if is_list(legal) else len(legal)


@inline
def copy_legal(target: Array, legal: Array) -> None:
    for i in range(used(legal)):
        target[i] = legal[i]


@inline
def allow_all(legal: Array) -> None:
    if is_list(legal):
        legal[0] = len(legal) - 1
        for action in range(len(legal) - 1):
            legal[1 + action] = action
    else:
        fill(legal, True)


@inline
def is_sound(legal: Array) -> bool:
    """Whether a list's ids are in order and in range. Kernels take them as indices."""
    if not is_list(legal):
        return True
    count, last, sound = places(legal, 0), np.int64(NONE), True
    for place in range(min(count, len(legal) - 1)):
        sound &= legal[1 + place] > last
        last = np.int64(legal[1 + place])
    return bool(sound and count < len(legal) and last < len(legal) - 1)


def stored_width(legal: Array) -> int:
    """Of a store's rows, for these rows of a batch."""
    return 1 + -(-(legal.shape[1] - 1) // BITS) if is_list(legal) else legal.shape[1]


@inline
def pack(stored: Array, legal: Array) -> None:
    """A store has room for a sixteenth of the ids. A longer list goes there as one bit for each action."""
    if used(legal) <= len(stored):
        copy_legal(stored, legal)
        return
    fill(stored, 0)
    stored[0] = legal[0]
    for place in range(places(legal, 0)):
        action = action_at(legal, place)
        stored[1 + action // BITS] |= 1 << action % BITS


@inline
def unpack(legal: Array, stored: Array) -> None:
    if not is_list(stored) or stored[0] < len(stored):
        copy_legal(legal, stored)
        return
    legal[0], count = stored[0], 0
    for action in range(len(legal) - 1):
        if np.int64(stored[1 + action // BITS]) >> action % BITS & 1:
            count += 1
            legal[count] = action


def as_masks(rows: Array) -> Array:
    if not is_list(rows):
        return rows.copy()
    masks = np.zeros((len(rows), rows.shape[1] - 1), bool)
    masks[np.repeat(np.arange(len(rows)), rows[:, 0]), ids_of(rows)] = True
    return masks


def ids_of(rows: Array) -> Array:
    """Those of several lists, end to end."""
    longest = int(rows[:, 0].max(initial=0))
    return rows[:, 1 : 1 + longest][np.arange(longest) < rows[:, :1]]


def as_lists(ids: Array, counts: Array, actions: int) -> Array:
    rows = np.zeros((len(counts), 1 + actions), ID)
    rows[:, 0], rows[:, 1:][np.arange(actions) < counts[:, None]] = counts, ids
    return rows
