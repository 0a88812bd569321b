defaults:
  - /data@_here_: bengali
