defaults:
  - /data@_here_: synthetic
