# @package _global_
defaults:
  - override /data: gpds

random_forgeries: 0
