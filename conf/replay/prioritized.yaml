name: prioritized
