# The points of `strokes`, each also with the pen's pressure as the ink shows it.
_target_: rdv_torch.descriptors.Pressure
