_target_: rdv_torch.data.Benchmark
name: gpds
root: null  # its folder; null looks below $RDV_DATA, or else below ./data
writers: all  # which writers are used: `all`, `first_half` or `second_half`
pens: original  # varied redraws each image with its own pen; also varied_learning, varied_testing
folders: []  # parts of the names of the folders that it may be in
size: [300, 24, 30]  # its writers, and each one's genuine and forged samples
origin: https://gpds.ulpgc.es/downloadnew/download.htm, under a licence  # where its owners offer it
first: 300  # only this many writers are used, the lowest numbers first
# GPDS-synthetic and the other variants share this layout. Set true if yours is the paper's GPDS-300.
is_published: false
