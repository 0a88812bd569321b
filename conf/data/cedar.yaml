_target_: rdv_torch.data.Benchmark
name: cedar
root: null  # its folder; null looks below $RDV_DATA, or else below ./data
writers: all  # which writers are used: `all`, `first_half` or `second_half`
pens: original  # varied redraws each image with its own pen; also varied_learning, varied_testing
folders: [signatures, full_org, full_forg]  # parts of the names of the folders that it may be in
size: [55, 24, 24]  # its writers, and each one's genuine and forged samples
origin: https://cedar.buffalo.edu/NIJ/data/signatures.rar  # where its owners offer it
