# @package _global_
defaults:
  - override /data: hindi

random_forgeries: 0
