_target_: rdv_torch.protocol.TwoFold
repeats: 5
references: 10
draws: 10
strangers: 10  # other writers' signatures questioned against each writer
train_share: 0.7
random_forgeries: ${random_forgeries}
seed: ${seed}
