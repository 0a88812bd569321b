# @package _global_
# After Srihari, Xu and Kalera (2004). Also try learner=gaussian or learner=logistic.
defaults:
  - /composition@system
  - override /descriptor: gsc
  - override /dissimilarity: correlation
  - override /learner: one_class

system:
  name: gsc_wd
space: matrix
scope: dependent
best: null
