# Matching with a third, wider neighbourhood, in which the worst keypoints count for more.
defaults:
  - matching
  - _self_

# the cell of each 3 × 3 neighbourhood of a keypoint, in radii of gyration
cells: [0.09, 0.21, 0.45]
position: 0.55  # the price of a keypoint's moving by one radius
power: 2  # 1 takes the mean of the keypoints' distances, and 2 their root mean square
turn_price: 0.002  # what each degree of a turn must add to the outlines' cosine
