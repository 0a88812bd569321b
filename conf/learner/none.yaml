# @package _global_
# The score is −log of the distance.
learner:
  _target_: rdv_torch.learners.Nearness
space: matrix  # a sample is its distance to one reference
fusion: parallel  # all segments make one distance
