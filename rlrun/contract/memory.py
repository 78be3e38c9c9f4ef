"""What a recurrent policy carries from one step to the next. Without one, all of this has no columns."""

from rlrun.contract.batch import Batch
from rlrun.jit import Array, Saved, compiled, copy, fill, zeros


@compiled
class History:
    """Goes with the rows of a network's inputs, which lie end to end in sequences of `length`.

    A row that `continues` takes its memory from the row before, unless it begins a sequence. Others use `before`.
    """

    length: int
    continues: Array
    before: Array
    after: Array

    def __init__(self, rows: int, width: int, length: int = 1) -> None:
        self.length, self.continues = length, zeros(rows, bool)
        self.before, self.after = zeros((rows, width)), zeros((rows, width))


@compiled
class Memory:
    """Of each environment, before and after its latest action. An episode begins with zeros."""

    batch: Batch
    width: int
    history: History  # That of the networks that act.
    before: Saved[Array]
    after: Saved[Array]

    def __init__(self, batch: Batch, width: int = 0) -> None:
        self.batch, self.width, self.history = batch, width, History(batch.size, width)
        self.before, self.after = zeros((batch.size, width)), zeros((batch.size, width))

    def recall(self, env: int, row: int) -> None:
        if self.width:
            if self.batch.t[env] == 0:
                fill(self.after[env], 0)
            copy(self.before[env], self.after[env])
            copy(self.history.before[row], self.after[env])

    def keep(self, env: int, row: int) -> None:
        if self.width:
            copy(self.after[env], self.history.after[row])
