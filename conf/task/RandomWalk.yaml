# Its returns are not discounted, as in the textbook.
algo: { gamma: 1.0 }
