"""Networks, and the optimisers that train them."""
