# A member of an ensemble that scores one distance between paths, and learns nothing.
_target_: rdv_torch.systems.compose
descriptor:
  _target_: rdv_torch.descriptors.Pressure
learner:
  _target_: rdv_torch.learners.Nearness
space: matrix
best: ${best}
device: ${device}
backend: ${backend}
