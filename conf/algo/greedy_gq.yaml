name: greedy_gq
