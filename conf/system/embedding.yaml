# @package _global_
# Your own features, from descriptor.file or descriptor.backbone: an SVM on their differences.
defaults:
  - /composition@system
  - override /descriptor: embedding
  - override /dissimilarity: absolute

system:
  name: embedding
fusion: parallel
max_pairs: 8000
