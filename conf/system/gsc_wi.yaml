# @package _global_
# After Srihari, Xu and Kalera (2004). Also try learner=one_class or learner=logistic.
defaults:
  - /composition@system
  - override /descriptor: gsc
  - override /dissimilarity: correlation
  - override /learner: gaussian

system:
  name: gsc_wi
fusion: parallel
space: matrix
best: null
