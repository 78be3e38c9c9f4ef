"""The run directory: its manifest, tables and checkpoints."""
