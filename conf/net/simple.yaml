name: simple
