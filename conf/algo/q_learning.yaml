name: q_learning
