defaults:
  - /data@_here_: gpds
