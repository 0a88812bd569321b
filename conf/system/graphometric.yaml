# @package _global_
# After Santos (2004), Oliveira (2007) and Bertolini (2010). Also try fusion=vote best=null.
defaults:
  - /composition@system
  - override /descriptor: graphometric
  - override /dissimilarity: absolute
  - override /learner: one_svm

system:
  name: graphometric
fusion: separate
random_forgeries: 100
max_pairs: 4000
