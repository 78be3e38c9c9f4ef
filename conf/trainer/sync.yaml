name: sync
