_target_: rdv_torch.spaces.Absolute
