# @package _global_
# The built-in model: matches in shape and in pressure, weighed by one function that ships fitted.
# The top-level descriptor and dissimilarity are the shape's.
defaults:
  - /matched@system.members.shape
  - /matched@system.members.pressure
  - /dissimilarity@system.members.pressure.dissimilarity: pressure
  - override /descriptor: pressure
  - override /dissimilarity: wide_matching
  - override /learner: none

system:
  _target_: rdv_torch.systems.Fitted
  name: shape_pressure
  members:
    shape:
      descriptor: ${descriptor}
      dissimilarity: ${dissimilarity}
      best: null
    pressure:
      best: null
space: matrix
