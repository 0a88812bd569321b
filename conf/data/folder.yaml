_target_: rdv_torch.data.Folder
name: folder
root: null  # its folder, which must be given
writers: all  # which writers are used: `all`, `first_half` or `second_half`
pens: original  # varied redraws each image with its own pen; also varied_learning, varied_testing
