_target_: rdv_torch.data.Benchmark
name: gpds
root: null  # else below $RDV_DATA, else below ./data
writers: all  # all, first_half or second_half
pens: original  # varied redraws each image with its own pen; also varied_learning, varied_testing
folders: []
size: [300, 24, 30]  # writers, genuine and forged samples
origin: https://gpds.ulpgc.es/downloadnew/download.htm, under a licence
first: 300
# GPDS-synthetic and the other variants share this layout. Set true if yours is the paper's GPDS-300.
is_published: false
