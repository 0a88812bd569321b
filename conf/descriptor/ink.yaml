_target_: rdv_torch.descriptors.Ink
views: [[0, 0.0], [0, 2.0]]  # thinning level, and σ of the smoothing
