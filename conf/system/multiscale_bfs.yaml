# @package _global_
# After Rivard, Granger and Sabourin (2013).
defaults:
  - /composition@system
  - override /descriptor: multiscale
  - override /dissimilarity: absolute
  - override /learner: stumps

system:
  name: multiscale_bfs
fusion: parallel
selection:
  features: 300
max_pairs: 4000
best: null
