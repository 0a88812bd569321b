# @package _global_
# Error against a on bengali.
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      data: bengali
      measure: airm,stein,jeffrey
      pole: common,local
      learner: svm,stumps
      random_forgeries: 0,100
