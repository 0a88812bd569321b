# @package _global_
# The paper to the letter. docs/method.md says why the defaults differ.
drop_copies: false
system:
  level_segments: false
descriptor:
  divide_paper: false
  drop_specks: false
  thinning: start
  zero_off_trace: true
  smoothing: 0.0
  angle: atan
  ridge: 1.0e-4
  regularise: singular
