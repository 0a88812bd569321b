_target_: rdv_torch.protocol.TwoFold
repeats: 5
references: 10
draws: 10
strangers: 10  # other writers' signatures questioned against each writer
train_share: 0.7
threshold_parts: 2  # parts of the learning writers, held out in turn for the threshold; 1: none
max_far_random: 1  # the percentage of other writers' signatures that the threshold may accept there
min_frr: 1  # it is raised until it rejects this percentage of the genuine signatures there
random_forgeries: ${random_forgeries}
seed: ${seed}
