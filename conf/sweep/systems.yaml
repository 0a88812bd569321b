# @package _global_
# Every system, on one 2-fold split.
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      data: cedar,bengali
      protocol.repeats: 1
      system: dichotomizer,shape,shape_ink,gsc_wi,gsc_wd,graphometric,multiscale_bfs,hybrid,hmm_dspace,riemannian_dspace,riemannian_hybrid
