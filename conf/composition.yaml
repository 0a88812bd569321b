# The system that the top-level settings describe. Each file in system/ starts from it.
_target_: rdv_torch.systems.compose
descriptor: ${descriptor}
dissimilarity: ${dissimilarity}
space: ${space}
selection: ${selection}
learner: ${learner}
scope: ${scope}
pairs:
  _target_: rdv_torch.systems.PairSampler
  random_forgeries: ${random_forgeries}
  max_pairs: ${max_pairs}
  seed: ${seed}
fusion: ${fusion}
a: ${a}
level_segments: true  # serial fusion: scale each segment's vector to the whole image's size
best: ${best}
normalise: ${normalise}
impostors: 200  # scope=dependent: other writers' signatures that a classifier learns against
device: ${device}
backend: ${backend}
