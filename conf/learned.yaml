# The learned metric, as a system of its own or as a member of an ensemble.
_target_: rdv_torch.systems.Metric
descriptor: ${descriptor}
trainer:
  _target_: rdv_torch.experiment.trainer.LightningTrainer
  epochs: 8  # at most; each is 20 batches of 8 writers
  patience: 3  # epochs without a better validation AUC
  learning_rate: 0.01
directions: 6  # kept of each segment's tangent space
max_size: 32  # larger matrices are refused, because learning from them takes many minutes
random_forgeries: ${random_forgeries}
seed: ${seed}
device: ${device}
backend: ${backend}
