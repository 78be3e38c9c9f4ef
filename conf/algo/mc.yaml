name: mc
