# @package _global_
# Error against a, from each dataset to each other one.
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      protocol: cross
      data: cedar,mcyt,gpds,bengali,hindi
      test_data: cedar,mcyt,gpds,bengali,hindi
      pole: common,local
      learner: svm,stumps
      random_forgeries: 0,100
