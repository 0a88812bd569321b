# @package _global_
# The rows that the paper sets beside other methods.
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      data: cedar,mcyt,gpds,bengali,hindi
      random_forgeries: 0,100
