name: board
