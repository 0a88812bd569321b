# @package _global_
# Error against a on gpds.
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      data: gpds
      measure: airm,stein,jeffrey
      pole: common,local
      learner: svm,stumps
      random_forgeries: 0,100
