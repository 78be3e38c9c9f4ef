"""The work that each side of benchmarks/linear.py does: SARSA(λ) with accumulating traces, on MountainCar-v0."""

GAMMA, LAM, EPSILON, LR = 0.99, 0.9, 0.1, 0.1
TILINGS, TILES, ORDER = 8, 8, 5
LOW, HIGH, TIME_LIMIT = (-1.2, -0.07), (0.6, 0.07), 200
COMPILED_STEPS, PYTHON_STEPS = 10_000_000, 20_000
