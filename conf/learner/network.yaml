_target_: rdv_torch.learners.Network
module:
  _target_: rdv_torch.learners.network.perceptron  # or your own; it gets the number of features
  _partial_: true
trainer:
  _target_: rdv_torch.experiment.trainer.LightningTrainer
  epochs: 50  # at most
  patience: 5  # epochs without a better validation AUC
  learning_rate: 1.0e-3
batch_size: 256
seed: ${seed}
