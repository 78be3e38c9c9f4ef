steps: 51200
opening: 4
