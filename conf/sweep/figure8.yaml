# @package _global_
# Error against a on mcyt.
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      data: mcyt
      measure: airm,stein,jeffrey
      pole: common,local
      learner: svm,stumps
      random_forgeries: 0,100
