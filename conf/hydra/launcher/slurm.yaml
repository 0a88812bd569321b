# Needs the extra `slurm`. The working folder and $RDV_CACHE must be on a shared file system.
defaults:
  - submitit_slurm

gpus_per_node: 1
cpus_per_task: 8
mem_gb: 16
timeout_min: 240
