_target_: rdv_torch.data.Benchmark
name: mcyt
root: null  # else below $RDV_DATA, else below ./data
writers: all  # all, first_half or second_half
pens: original  # varied redraws each image with its own pen; also varied_learning, varied_testing
folders: []
size: [75, 15, 15]  # writers, genuine and forged samples
origin: http://atvs.ii.uam.es/atvs/mcyt75so.html, under a licence
