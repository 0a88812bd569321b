defaults:
  - intra
  - _self_

_target_: rdv_torch.protocol.Fixed
repeats: 1
references: 5
threshold: null  # null: the built-in model's own; for other systems, the other half's
