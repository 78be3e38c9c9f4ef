import gymnasium


class Shaped(gymnasium.RewardWrapper):
    def reward(self, reward):
        return reward - 0.1
