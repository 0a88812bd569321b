_target_: rdv_torch.learners.Gaussian
