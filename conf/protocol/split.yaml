defaults:
  - intra
  - _self_

_target_: rdv_torch.protocol.Split
repeats: 1  # each divides the learning writers' images anew
learn: null  # the first so many writers, or a list of names; null: all who are not tested
test: null  # the last so many writers, or a list of names; null: all who do not learn
file: null  # in place of both, the splits.json of a run
