# @package _global_
defaults:
  - override /data: cedar

random_forgeries: 0
