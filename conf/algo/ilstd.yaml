name: ilstd
