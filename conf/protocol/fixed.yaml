defaults:
  - intra
  - _self_

_target_: rdv_torch.protocol.Fixed
repeats: 1
references: 5
threshold: null  # for system=shape, the built-in model's
