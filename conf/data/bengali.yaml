_target_: rdv_torch.data.Benchmark
name: bengali
root: null  # else below $RDV_DATA, else below ./data
writers: all  # all, first_half or second_half
pens: original  # varied redraws each image with its own pen; also varied_learning, varied_testing
folders: [bhsig]
size: [100, 24, 30]  # writers, genuine and forged samples
origin: https://goo.gl/9QfByd (BHSig260, by Pal, Alaei, Pal and Blumenstein)
