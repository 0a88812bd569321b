_target_: rdv_torch.learners.BoostedStumps
rounds: 2000
patience: 100  # rounds without a better validation AUC
reuse: true  # false: a feature serves one stump
backend: ${backend}
