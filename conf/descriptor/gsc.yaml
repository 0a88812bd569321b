_target_: rdv_torch.descriptors.Gsc
rows: 4  # the grid's rows
columns: 8  # the grid's columns
edge_shares: [0.06, 0.06, 0.004]  # of a cell's edge pixels, for a gradient, line and corner bit
area_shares: [0.15, 0.01, 0.1]  # of a cell's area, for the density, a stroke and a concavity bit
long_stroke: 13  # the length of a long stroke, in pixels of the 100 × 300 canvas
