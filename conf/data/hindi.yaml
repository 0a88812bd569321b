_target_: rdv_torch.data.Benchmark
name: hindi
root: null  # its folder; null looks below $RDV_DATA, or else below ./data
writers: all  # which writers are used: `all`, `first_half` or `second_half`
pens: original  # varied redraws each image with its own pen; also varied_learning, varied_testing
folders: [bhsig]  # parts of the names of the folders that it may be in
size: [160, 24, 30]  # its writers, and each one's genuine and forged samples
# where its owners offer it
origin: https://goo.gl/9QfByd (BHSig260, by Pal, Alaei, Pal and Blumenstein)
