# @package _global_
# After Eskander, Sabourin and Granger (2013). A template holds no signature.
defaults:
  - /composition@system
  - override /descriptor: multiscale
  - override /dissimilarity: absolute
  - override /learner: few_stumps

system:
  name: hybrid
selection:
  features: 300
max_pairs: 4000
space: feature
scope: dependent
