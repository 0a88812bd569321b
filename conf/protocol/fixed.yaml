defaults:
  - intra
  - _self_

_target_: rdv_torch.protocol.Fixed
repeats: 1
references: 5
threshold: null  # for shape_pressure and shape, where their calibration puts a ratio of 1
