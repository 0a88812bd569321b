defaults:
  - intra
  - _self_

_target_: rdv_torch.protocol.CrossDataset
repeats: 1  # each divides the learning writers' images anew
