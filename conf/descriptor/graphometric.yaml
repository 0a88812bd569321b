# The density, distribution, slant and curvature of the ink in the cells of each grid.
_target_: rdv_torch.descriptors.Graphometric
grids: [[4, 10], [5, 15]]  # each grid's rows and columns
