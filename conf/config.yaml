defaults:
  - _self_
  - data: synthetic
  - test_data: null
  - descriptor: covariance
  - measure: airm
  - learner: svm
  - system: dichotomizer
  - protocol: intra

pole: common  # common or local
fusion: serial  # serial or parallel
a: 8  # serial fusion averages this many of the 14 segment scores

random_forgeries: 0  # percent of the negative pairs; the rest are skilled forgeries
max_pairs: null  # cap on the training pairs, and on the validation pairs
drop_copies: true  # keep one of each set of pixel-identical images

seed: 0
device: auto  # auto, cpu or cuda
backend: auto  # torch: no hand-written kernel; triton: also the CUDA one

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
