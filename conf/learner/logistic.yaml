_target_: rdv_torch.learners.Logistic
ridge: 1.0e-4
power: 0.5  # each feature is raised to this
