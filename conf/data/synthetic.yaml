_target_: rdv_torch.data.Synthetic
name: synthetic
writers: all  # which writers are used: `all`, `first_half` or `second_half`
pens: original  # varied redraws each image with its own pen; also varied_learning, varied_testing
size: [24, 18, 12]  # its writers, and each one's genuine and forged samples
seed: 0  # another seed invents other writers
