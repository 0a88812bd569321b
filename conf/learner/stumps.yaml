# Boosted decision stumps.
_target_: rdv_torch.learners.BoostedStumps
rounds: 2000  # the most stumps
patience: 100  # stop after this many rounds without a better validation AUC
reuse: true  # whether a feature may serve more than one stump
backend: ${backend}
