"""The options that the linear methods add to the groups, each with the class of its settings."""

CONTROL = "q_learning", "sarsa", "expected_sarsa", "q_sigma", "greedy_gq", "pal"
POLICY_GRADIENT = "reinforce", "actor_critic", "nac", "cacla"
PREDICTION = "mc", "td", "gtd2", "tdc", "lstd", "recursive_lstd", "ilstd", "lspe"

ALGORITHMS = {name: f"rlrun.algos.linear.{name}" for name in (*CONTROL, *POLICY_GRADIENT, *PREDICTION)}
BASES = {"auto": "rlrun.linear.basis"} | {
    name: f"rlrun.linear.basis:{name.title()}"
    for name in ("tabular", "tiles", "fourier", "polynomial", "chebyshev", "rbf", "grid")
}
