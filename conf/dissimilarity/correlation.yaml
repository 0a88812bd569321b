_target_: rdv_torch.spaces.Correlation
