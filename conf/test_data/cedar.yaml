defaults:
  - /data@_here_: cedar
