# Points along the path, each with its place, its direction and the pen's width.
_target_: rdv_torch.descriptors.Strokes
