defaults:
  - /data@_here_: hindi
