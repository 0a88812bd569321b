defaults:
  - /data@_here_: mcyt
