_target_: rdv_torch.spaces.Likelihood
symbols: 32  # in the codebook
states: [5, 12, 25]  # a writer gets a model for each count
impostors: 8  # learning writers who get a model
iterations: 5
seed: ${seed}
