"""The tabular and linear methods. Each is a `Rule`, which one learner shows every transition."""
