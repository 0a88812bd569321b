# @package _global_
# A distance on the SPD manifold that is learned by gradient descent.
defaults:
  - /learned@system
  - override /descriptor: regions

system:
  name: metric
