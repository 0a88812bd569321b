_target_: rdv_torch.learners.BoostedStumps
rounds: 2000
patience: 100  # rounds without a better validation AUC
backend: ${backend}
