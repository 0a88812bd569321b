_target_: rdv_torch.data.Benchmark
name: cedar
root: null  # else below $RDV_DATA, else below ./data
writers: all  # all, first_half or second_half
pens: original  # varied redraws each image with its own pen; also varied_learning, varied_testing
folders: [signatures, full_org, full_forg]
size: [55, 24, 24]  # writers, genuine and forged samples
origin: https://cedar.buffalo.edu/NIJ/data/signatures.rar
