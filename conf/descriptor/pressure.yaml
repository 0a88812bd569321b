_target_: rdv_torch.descriptors.Pressure
