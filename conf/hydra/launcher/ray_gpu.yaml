# Needs the extra `ray`. Set hydra.launcher.ray.init.address to join a running cluster.
defaults:
  - ray

ray:
  remote:
    num_gpus: 1
