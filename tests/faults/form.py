"""The fault tests have a short form, and a long one that `make faults` asks for."""

import os

LONG_KILLS = int(os.environ.get("FAULT_KILLS", 0))
SEED = int(os.environ.get("FAULT_SEED", 0))
