_target_: rdv_torch.spaces.Matching
keypoints: 160
cells: [0.09, 0.21]  # of each 3 × 3 neighbourhood, in radii of gyration
position: 0.65  # the price of moving by one radius
max_turn: 15  # degrees
pen_allowance: 12.0  # how far a difference between the pens excuses a mismatch
backend: ${backend}
