defaults:
  - intra
  - _self_

_target_: rdv_torch.protocol.Fixed
repeats: 1  # how often the writers are halved, if they must be
references: 5  # how many references each writer is given
threshold: null  # null: the built-in model's own; for other systems, the other half's
