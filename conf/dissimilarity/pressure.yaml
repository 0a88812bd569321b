_target_: rdv_torch.spaces.PressureMatching
keypoints: 320  # how many points along each path are matched
cells: [0.07, 0.21]  # the cell of each 3 × 3 neighbourhood of a keypoint, in radii of gyration
position: 0.65  # the price of a keypoint's moving by one radius
max_turn: 15  # the most degrees by which a question is turned to fit
turn_price: 0.002  # what each degree of a turn must add to the outlines' cosine
backend: ${backend}
