"""What is added around a learner: cloning, a filled store, reward signals, and another run's weights."""
