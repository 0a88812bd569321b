# The learned metric, as a system of its own or as a member of an ensemble.
_target_: rdv_torch.systems.Metric
descriptor: ${descriptor}
trainer:
  _target_: rdv_torch.experiment.trainer.LightningTrainer
  epochs: 8  # the most epochs; each is 20 batches of 8 writers
  patience: 3  # stop after this many epochs without a better validation AUC
  learning_rate: 0.01  # Adam's step size
directions: 6  # how many coordinates of each segment's tangent space are kept
max_size: 32  # larger matrices are refused, because learning from them takes many minutes
random_forgeries: ${random_forgeries}
seed: ${seed}
device: ${device}
backend: ${backend}
