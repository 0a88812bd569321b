# @package _global_
# Error against a on cedar.
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      data: cedar
      measure: airm,stein,jeffrey
      pole: common,local
      learner: svm,stumps
      random_forgeries: 0,100
