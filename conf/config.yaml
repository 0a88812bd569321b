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

# what the learner sees of a sample: its `feature` vector, its distance to one prototype (`matrix`),
# its differences from one (`fd`), or its distances to all (`d`)
space: fd
scope: independent  # `independent`: one classifier for all writers; `dependent`: one for each
selection:
  _target_: rdv_torch.spaces.Selection
  features: null  # how many features boosted stumps pick; null keeps all
  prototypes: null  # how many of a writer's references to keep; null keeps all
  # how prototypes are chosen: `random`, `centres` (k-centres), `forward` (greedy, by Fisher's
  # ratio) or `boosting`
  method: centres
  first: features  # what is selected first, `features` or `prototypes`

pole: common  # where two matrices are compared: `common` is the identity, and `local` the reference
# of segments: `serial` is the paper's, `parallel` joins them, and `separate` and `vote` give each a
# classifier
fusion: serial
a: 8  # serial fusion averages this many of the 14 segment scores
best: 1  # a score is the mean over this many of the best references; null: over all
normalise: 0  # the share of the references' own leave-one-out score that is taken off; auto: 0.9 where that is possible

random_forgeries: 0  # percent of the negative pairs; the rest are skilled forgeries
max_pairs: null  # cap on the training pairs, and on the validation pairs
drop_copies: true  # drop duplicates: keep one of each set of pixel-identical images
export: null  # also fit on all writers, and save the model in this file

seed: 0  # it fixes every split and draw
device: auto  # `cpu`, `cuda`, or `auto` for a GPU if there is one
backend: auto  # `auto` uses the CPU kernels, `triton` the CUDA ones too, and `torch` none

hydra:
  run:
    dir: runs/${run_id:}/${now:%Y-%m-%d_%H-%M-%S}  # the run's folder
  sweep:
    # One folder for all sweeps, so that each finds the runs that any has finished.
    dir: runs/sweeps
    subdir: ${run_id:}
  callbacks:
    summary:
      _target_: rdv_torch.experiment.sweep.Summary
  job:
    name: train
