defaults:
  - _self_
  - data: synthetic
  - test_data: null
  - descriptor: covariance
  - measure: airm
  - dissimilarity: riemannian
  - learner: svm
  - system: dichotomizer
  - protocol: intra

space: fd  # feature, matrix, fd or d
scope: independent  # one classifier for all writers; dependent: one for each
selection:
  _target_: rdv_torch.spaces.Selection
  features: null  # how many to keep; null keeps all
  prototypes: null  # how many of a writer's references to keep
  method: centres  # for prototypes: random, centres, forward or boosting
  first: features  # features or prototypes

pole: common  # common or local
fusion: serial  # of segments: serial, parallel, separate or vote
a: 8  # serial fusion averages this many of the 14 segment scores
best: 1  # a score is the mean over this many of the best references; null: over all
normalise: 0  # the share of the references' own leave-one-out score that is taken off

random_forgeries: 0  # percent of the negative pairs; the rest are skilled forgeries
max_pairs: null  # cap on the training pairs, and on the validation pairs
drop_copies: true  # drop duplicates: keep one of each set of pixel-identical images
export: null  # also fit on all writers, and save the model in this file

seed: 0
device: auto  # auto, cpu or cuda
backend: auto  # torch: the plain forms; triton: also the CUDA ones

hydra:
  run:
    dir: runs/${run_id:}/${now:%Y-%m-%d_%H-%M-%S}
  sweep:
    # One folder for all sweeps, so that each finds the runs that any has finished.
    dir: runs/sweeps
    subdir: ${run_id:}
  callbacks:
    summary:
      _target_: rdv_torch.experiment.sweep.Summary
  job:
    name: train
