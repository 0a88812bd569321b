# The Riemannian dissimilarity vector of two matrices, by `measure` and at `pole`.
_target_: rdv_torch.spaces.Riemannian
measure: ${measure}
pole: ${pole}
whiten: false  # at the local pole, use the frame in which the reference is the identity
absolute: false  # at the local pole, drop the vector's signs
backend: ${backend}
