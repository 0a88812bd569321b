# @package _global_
# How much of each system's accuracy is the pen, on one 2-fold split.
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      data: cedar,bengali
      protocol.repeats: 1
      system: dichotomizer,metric,shape_ink,shape_pressure
      data.pens: original,varied_testing,varied
