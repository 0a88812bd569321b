# @package _global_
# Shape and pressure, plus a linear model of the ink's RDV in each segment. Top-level settings are
# the ink's.
defaults:
  - /composition@system.members.ink
  - /matched@system.members.shape
  - /matched@system.members.pressure
  - /dissimilarity@system.members.shape.dissimilarity: wide_matching
  - /dissimilarity@system.members.pressure.dissimilarity: pressure
  - override /descriptor: ink
  - override /learner: logistic

system:
  _target_: rdv_torch.systems.Ensemble
  name: shape_ink
  shares: {shape: 1, pressure: 0.4, ink: 0.1}
  members:
    shape:
      normalise: ${normalise}
fusion: separate
best: 3
normalise: 0.9
