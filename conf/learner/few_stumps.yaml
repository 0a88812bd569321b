# For one writer's few samples: no validation, and no feature twice.
defaults:
  - stumps
  - _self_

rounds: 60
reuse: false
