# @package _global_
# Shape and pressure, plus the learned metric on the clean ink. The descriptor is the metric's.
defaults:
  - /learned@system.members.ink
  - /matched@system.members.shape
  - /matched@system.members.pressure
  - /dissimilarity@system.members.shape.dissimilarity: wide_matching
  - /dissimilarity@system.members.pressure.dissimilarity: pressure
  - override /descriptor: regions

system:
  _target_: rdv_torch.systems.Ensemble
  name: shape_ink
  shares: {shape: 1, pressure: 1, ink: 1}
  members:
    shape:
      normalise: ${normalise}
descriptor:
  cleans: true
best: 3
normalise: 0.9
