# Its pixels go through a convolution.
net: { name: board, activation: relu }
