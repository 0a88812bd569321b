_target_: rdv_torch.descriptors.Columns
rows: 10
columns: 50
