_target_: rdv_torch.learners.Logistic
ridge: 1.0e-4  # the weight of the penalty on the coefficients' squares
power: 0.5  # each feature is raised to this
