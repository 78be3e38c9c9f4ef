name: lspe
