_target_: rdv_torch.data.Synthetic
name: synthetic
writers: all  # all, first_half or second_half
size: [24, 18, 12]  # writers, genuine and forged samples
seed: 0
