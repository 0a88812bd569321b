_target_: rdv_torch.geometry.Airm
