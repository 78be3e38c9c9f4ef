"""What pools, stages and learners agree on: the spaces of a task, and the batch that passes between them."""

from rlrun.contract.batch import Batch, Status
from rlrun.contract.encoder import Encoder
from rlrun.contract.spaces import Composite, Space, Spaces

__all__ = ["Batch", "Composite", "Encoder", "Space", "Spaces", "Status"]
