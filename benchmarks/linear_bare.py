"""SARSA(λ) as a numba loop that does nothing else. Its task, sizes and settings are constants, and it logs nothing."""

import cmath
import math

import numpy as np
from numba import njit

from benchmarks.linear_work import EPSILON, GAMMA, HIGH, LAM, LOW, LR, ORDER, TILES, TILINGS, TIME_LIMIT
from rlrun.linear.traces import FADED

fast = njit(fastmath=True, error_model="numpy")
helper = njit(fastmath=True, error_model="numpy", forceinline=True, _nrt=False)  # It counts no references.
SIDE, TERMS = TILES + 1, ORDER + 1
SPARSE, DENSE = TILINGS * SIDE * SIDE, TERMS * TERMS


@fast
def seed(number):
    np.random.seed(number)


@helper
def drive(position, speed, action):
    speed = min(max(speed + 0.001 * (action - 1) - 0.0025 * math.cos(3 * position), LOW[1]), HIGH[1])
    position = min(max(position + speed, LOW[0]), HIGH[0])
    return position, (0.0 if position == LOW[0] and speed < 0 else speed)


@helper
def choose(left, still, right):
    action = np.random.randint(3) if np.random.random() < EPSILON else -1
    if action < 0:
        action = 0 if left >= max(still, right) else 1 if still >= right else 2
    return action, (left if action == 0 else still if action == 1 else right)


@helper
def scaled(position, speed):
    return (position - LOW[0]) / (HIGH[0] - LOW[0]), (speed - LOW[1]) / (HIGH[1] - LOW[1])


@helper
def see_tiles(position, speed, active, weights):
    (u, v), left, still, right = scaled(position, speed), 0.0, 0.0, 0.0
    for k in range(TILINGS):
        tile = (k * SIDE + int(u * TILES + k / TILINGS)) * SIDE + int(v * TILES + 3 * k % TILINGS / TILINGS)
        active[k] = tile
        left, still, right = left + weights[tile], still + weights[SPARSE + tile], right + weights[2 * SPARSE + tile]
    return choose(left, still, right)


@fast
def tiles(steps):
    """Returns the episodes that ended, which shows that it learns as rlrun does."""
    weights, traces, live = np.zeros(3 * SPARSE), np.zeros(3 * SPARSE), np.zeros(3 * SPARSE, np.uint32)
    active, count, t, episodes = np.zeros(TILINGS, np.uint32), 0, 0, 0
    for _ in range(steps):
        if t == 0:
            position, speed, count, traces[:] = np.random.uniform(-0.6, -0.4), 0.0, 0, 0.0
            action = see_tiles(position, speed, active, weights)[0]
        error = -1.0
        for k in range(TILINGS):
            index = action * SPARSE + active[k]
            error -= weights[index]
            live[count] = index
            count += traces[index] == 0
            traces[index] += 1
        position, speed = drive(position, speed, action)
        action, value = see_tiles(position, speed, active, weights)
        step, kept = LR / TILINGS * (error + GAMMA * value * (position < 0.5)), 0
        for k in range(count):
            index = live[k]
            weights[index] += step * traces[index]
            trace = traces[index] * (GAMMA * LAM)
            traces[index], live[kept] = (trace if trace > FADED else 0.0), index
            kept += trace > FADED
        count, t = kept, 0 if position >= 0.5 or t + 1 == TIME_LIMIT else t + 1
        episodes += t == 0
    return episodes


@helper
def dot(a, b):
    total = 0.0
    for i in range(DENSE):
        total += a[i] * b[i]
    return total


@helper
def see_cosines(position, speed, features, weights):
    """By turning, which is several times quicker than a cosine for each feature."""
    u, v = scaled(position, speed)
    across, along = (cmath.rect(1.0, math.pi * u), cmath.rect(1.0, math.pi * v))
    first = 1 + 0j
    for i in range(TERMS):
        wave, first = first, first * across
        for j in range(TERMS):
            features[i * TERMS + j], wave = wave.real, wave * along
    return choose(dot(weights[0], features), dot(weights[1], features), dot(weights[2], features))


@fast
def fourier(steps):
    weights, traces, features, t, episodes = np.zeros((3, DENSE)), np.zeros((3, DENSE)), np.zeros(DENSE), 0, 0
    flat_weights, flat_traces = weights.reshape(-1), traces.reshape(-1)
    for _ in range(steps):
        if t == 0:
            position, speed, flat_traces[:] = np.random.uniform(-0.6, -0.4), 0.0, 0.0
            action = see_cosines(position, speed, features, weights)[0]
        error = -1.0 - dot(weights[action], features)
        for i in range(DENSE):
            traces[action, i] += features[i]
        position, speed = drive(position, speed, action)
        action, value = see_cosines(position, speed, features, weights)
        step = LR / DENSE * (error + GAMMA * value * (position < 0.5))
        for i in range(3 * DENSE):
            flat_weights[i] += step * flat_traces[i]
            flat_traces[i] *= GAMMA * LAM
        t = 0 if position >= 0.5 or t + 1 == TIME_LIMIT else t + 1
        episodes += t == 0
    return episodes
