import gymnasium

gymnasium.register("Maze-v0", "gymnasium.envs.toy_text:FrozenLakeEnv", max_episode_steps=100)
