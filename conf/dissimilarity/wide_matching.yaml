# Matching with a third, wider neighbourhood, in which the worst keypoints count for more.
defaults:
  - matching
  - _self_

cells: [0.09, 0.21, 0.45]
position: 0.55
power: 2
turn_price: 0.002
