# @package _global_
# Within each dataset, by the Stein measure.
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      data: cedar,mcyt,gpds,bengali,hindi
      measure: stein
      fusion: serial,parallel
      pole: common,local
      learner: svm,stumps
      random_forgeries: 0,100
