name: pettingzoo
