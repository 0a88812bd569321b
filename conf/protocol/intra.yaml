_target_: rdv_torch.protocol.TwoFold
repeats: 5  # how often the writers are halved anew
references: 10  # how many references each test writer is given
draws: 10  # how often those references are drawn anew
strangers: 10  # other writers' signatures questioned against each writer
train_share: 0.7  # the share of a learning writer's images that train; the others validate
threshold_parts: 2  # parts of the learning writers, held out in turn for the threshold; 1: none
max_far_random: 1  # the percentage of other writers' signatures that the threshold may accept there
min_frr: 1  # it is raised until it rejects this percentage of the genuine signatures there
random_forgeries: ${random_forgeries}
seed: ${seed}
