name: plain
