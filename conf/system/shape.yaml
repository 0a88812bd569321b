# @package _global_
# The handwriting alone, by local matching. Nothing is learned.
defaults:
  - /composition@system
  - override /descriptor: strokes
  - override /dissimilarity: matching
  - override /learner: none

system:
  name: shape
space: matrix
best: 3
normalise: 0.9
