_target_: rdv_torch.spaces.Matching
keypoints: 160
cells: [0.09, 0.21]  # of each 3 × 3 neighbourhood, in radii of gyration
position: 0.65  # the price of moving by one radius
max_turn: 15  # degrees
pen_allowance: 12.0  # how far a difference between the pens excuses a mismatch
power: 1  # 1: the mean of the keypoints' distances; 2: their root mean square
turn_price: 0.0  # what each degree must add to the outlines' cosine
backend: ${backend}
