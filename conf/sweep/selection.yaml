# @package _global_
# The four blocks: nothing selected, features, prototypes, and both in either order.
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      data: cedar
      protocol.repeats: 1
      max_pairs: 4000
      fusion: parallel
      learner: stumps
      selection.features: null,5,20,80
      selection.prototypes: null,1,3,5
      selection.first: features,prototypes
