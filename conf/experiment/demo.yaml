# @package _global_
defaults:
  - override /data: synthetic

protocol:
  repeats: 1
