_target_: rdv_torch.systems.Dichotomizer
name: dichotomizer
descriptor: ${descriptor}
space:
  _target_: rdv_torch.spaces.RdvSpace
  measure: ${measure}
  pole: ${pole}
  whiten: false  # local pole only
  absolute: false  # local pole only
  backend: ${backend}
learner: ${learner}
pairs:
  _target_: rdv_torch.systems.PairSampler
  random_forgeries: ${random_forgeries}
  max_pairs: ${max_pairs}
  seed: ${seed}
fusion: ${fusion}
a: ${a}
level_segments: true  # serial fusion: scale each segment's vector to the whole image's size
device: ${device}
backend: ${backend}
