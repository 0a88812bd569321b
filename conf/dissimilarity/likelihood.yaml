_target_: rdv_torch.spaces.Likelihood
symbols: 32  # the size of the codebook
states: [5, 12, 25]  # a writer gets a model for each count
impostors: 8  # learning writers who get a model
iterations: 5  # how many rounds of Baum–Welch train a model
seed: ${seed}
