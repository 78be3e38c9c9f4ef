name: threaded
