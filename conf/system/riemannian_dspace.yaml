# @package _global_
# A writer's classifier on the geodesic distances to selected prototypes.
defaults:
  - /composition@system
  - override /learner: logistic

system:
  name: riemannian_dspace
pole: local
selection:
  prototypes: 5
space: d
scope: dependent
