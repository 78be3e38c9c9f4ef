name: tiles
