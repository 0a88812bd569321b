# @package _global_
# After Batista, Granger and Sabourin (2010). learner=few_stumps also selects the models.
defaults:
  - /composition@system
  - override /descriptor: columns
  - override /dissimilarity: likelihood

system:
  name: hmm_dspace
space: d
scope: dependent
