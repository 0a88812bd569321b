defaults:
  - fixed
  - _self_

_target_: rdv_torch.protocol.Identification
questions: 300  # about how many signatures are ranked in a fold
