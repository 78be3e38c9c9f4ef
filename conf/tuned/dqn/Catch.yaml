steps: 20000
