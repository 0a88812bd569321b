# For one writer's few samples: no validation, and no feature twice.
defaults:
  - stumps
  - _self_

rounds: 60  # the most stumps
reuse: false  # whether a feature may serve more than one stump
