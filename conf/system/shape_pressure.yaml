# @package _global_
# The built-in model: shape, and pressure as far as a change of pen allows. Nothing is learned.
# Top-level settings are the shape's.
defaults:
  - /composition@system.members.shape
  - /matched@system.members.pressure.system
  - /dissimilarity@system.members.pressure.system.dissimilarity: pressure
  - override /descriptor: pressure
  - override /dissimilarity: wide_matching
  - override /learner: none

system:
  _target_: rdv_torch.systems.Led
  name: shape_pressure
  shares: {shape: 1, pressure: 1}
  leader: shape
  sure: 0.855  # the score of a shape above which it needs ever less support from pressure
  rise: 8.0  # the support that it earns for each unit of score above that
  most: 0.14  # about what the best pressure gives, with five references
  members:
    shape:
      typical: 0.92  # the score of a typical writer's references against each other
      outvote: true
    pressure:
      _target_: rdv_torch.systems.Hedged
      system:
        normalise: 0.2
        typical: 0.5
        outvote: true
      neutral: 0.24  # the score at which pressure speaks for neither side
      ceiling: 0.46  # the score beyond which more agreement says no more
      slope: 16.0  # ln of the likelihood ratio for each unit of score between them
      alike: 0.6  # how often two pens are taken to be of one kind
      units: [6.0, 29.0]  # the same slope for shape, with one reference and with very many
space: matrix
best: 3
normalise: 0.92
