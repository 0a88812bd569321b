_target_: rdv_torch.geometry.Bures
