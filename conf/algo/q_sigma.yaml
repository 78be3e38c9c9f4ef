name: q_sigma
