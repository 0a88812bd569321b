defaults:
  - intra
  - _self_

_target_: rdv_torch.protocol.CrossDataset
repeats: 1
