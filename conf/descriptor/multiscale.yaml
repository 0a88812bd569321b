_target_: rdv_torch.descriptors.Multiscale
# there is a grid for each of these numbers of rows, with each number of columns
rows: [1, 2, 5, 10, 20]
columns: [1, 3, 6, 12, 25, 50]  # the grids' numbers of columns
