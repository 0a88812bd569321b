_target_: rdv_torch.descriptors.Multiscale
rows: [1, 2, 5, 10, 20]
columns: [1, 3, 6, 12, 25, 50]
