# The option that each group starts with. `rlrun train --cfg job` shows every setting that follows from them.
defaults:
  - env: batched
  - pipeline: plain
  - net: mlp
  - basis: auto
  - replay: uniform
  - trainer: sync
  - launcher: null
  - algo: dqn
  - _self_
