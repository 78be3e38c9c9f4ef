"""The algorithms, one to a file, and the parts that several of them use."""
