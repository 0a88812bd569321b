_target_: rdv_torch.descriptors.Graphometric
grids: [[4, 10], [5, 15]]  # rows and columns
