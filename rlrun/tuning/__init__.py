"""`rlrun tune`: a search for settings, on Optuna."""
