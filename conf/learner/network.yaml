_target_: rdv_torch.learners.Network
module:
  _target_: rdv_torch.learners.network.perceptron  # or your own; it gets the number of features
  _partial_: true
trainer:
  _target_: rdv_torch.experiment.trainer.LightningTrainer
  epochs: 50  # the most epochs
  patience: 5  # stop after this many epochs without a better validation AUC
  learning_rate: 1.0e-3  # Adam's step size
batch_size: 256  # the most rows in one step
seed: ${seed}
