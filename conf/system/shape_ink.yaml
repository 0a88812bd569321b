# @package _global_
# Shape, plus a linear model of the ink's RDV in each segment. Top-level settings are the ink's.
defaults:
  - /composition@system.members.ink
  - /descriptor@system.members.shape.descriptor: strokes
  - /dissimilarity@system.members.shape.dissimilarity: matching
  - /learner@system.members.shape.learner: none
  - override /descriptor: ink
  - override /learner: logistic

system:
  _target_: rdv_torch.systems.Ensemble
  name: shape_ink
  shares: {shape: 1, ink: 0.1}
  members:
    shape:
      _target_: rdv_torch.systems.compose
      space: matrix
      best: ${best}
      normalise: ${normalise}
      device: ${device}
      backend: ${backend}
fusion: separate
best: 3
normalise: 0.9
