_target_: rdv_torch.spaces.Matching
keypoints: 160  # how many points along each path are matched
cells: [0.09, 0.21]  # the cell of each 3 × 3 neighbourhood of a keypoint, in radii of gyration
position: 0.65  # the price of a keypoint's moving by one radius
max_turn: 15  # the most degrees by which a question is turned to fit
pen_allowance: 12.0  # how far a difference between the pens excuses a mismatch
power: 1  # 1 takes the mean of the keypoints' distances, and 2 their root mean square
turn_price: 0.0  # what each degree of a turn must add to the outlines' cosine
backend: ${backend}
