name: atari
