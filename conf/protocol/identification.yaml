defaults:
  - fixed
  - _self_

_target_: rdv_torch.protocol.Identification
questions: 300  # in a fold
