# @package _global_
defaults:
  - override /data: bengali

random_forgeries: 0
