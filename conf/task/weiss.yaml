# The card game Weiss Schwarz.
env: weiss
