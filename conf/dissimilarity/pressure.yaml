_target_: rdv_torch.spaces.PressureMatching
keypoints: 320
cells: [0.07, 0.21]  # of each 3 × 3 neighbourhood, in radii of gyration
position: 0.65  # the price of moving by one radius
max_turn: 15  # degrees
turn_price: 0.002  # what each degree must add to the outlines' cosine
backend: ${backend}
