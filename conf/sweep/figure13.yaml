# @package _global_
# The manifold against the Euclidean control.
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      data: cedar,mcyt,gpds,bengali,hindi
      measure: airm,euclidean
      learner: svm,stumps
      random_forgeries: 0,100
