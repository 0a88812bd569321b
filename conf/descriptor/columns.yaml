_target_: rdv_torch.descriptors.Columns
rows: 10  # the grid's rows
columns: 50  # the grid's columns, each of which is a segment
