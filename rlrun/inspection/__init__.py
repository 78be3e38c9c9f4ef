"""What looks closely at a task or at a finished run: `check`, `verify` and videos."""
