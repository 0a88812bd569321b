# @package _global_
# From each dataset to each other one, learned on skilled forgeries.
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      protocol: cross
      data: cedar,mcyt,gpds,bengali,hindi
      test_data: cedar,mcyt,gpds,bengali,hindi
      fusion: serial,parallel
      learner: svm,stumps
      random_forgeries: 0
