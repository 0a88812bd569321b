_target_: rdv_torch.spaces.Riemannian
measure: ${measure}
pole: ${pole}
whiten: false  # local pole only
absolute: false  # local pole only
backend: ${backend}
