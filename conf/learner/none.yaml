_target_: rdv_torch.learners.Nearness
