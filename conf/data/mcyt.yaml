_target_: rdv_torch.data.Benchmark
name: mcyt
root: null  # its folder; null looks below $RDV_DATA, or else below ./data
writers: all  # which writers are used: `all`, `first_half` or `second_half`
pens: original  # varied redraws each image with its own pen; also varied_learning, varied_testing
folders: []  # parts of the names of the folders that it may be in
size: [75, 15, 15]  # its writers, and each one's genuine and forged samples
origin: http://atvs.ii.uam.es/atvs/mcyt75so.html, under a licence  # where its owners offer it
