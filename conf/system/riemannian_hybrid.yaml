# @package _global_
# Features selected among RDVs feed a writer's classifier. A template holds no signature.
defaults:
  - /composition@system
  - override /learner: few_stumps

system:
  name: riemannian_hybrid
selection:
  features: 150
space: feature
scope: dependent
