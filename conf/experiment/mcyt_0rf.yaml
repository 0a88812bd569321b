# @package _global_
defaults:
  - override /data: mcyt

random_forgeries: 0
