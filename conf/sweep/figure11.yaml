# @package _global_
# Error against a on hindi.
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      data: hindi
      measure: airm,stein,jeffrey
      pole: common,local
      learner: svm,stumps
      random_forgeries: 0,100
