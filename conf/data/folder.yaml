_target_: rdv_torch.data.Folder
name: folder
root: null  # required
writers: all  # all, first_half or second_half
