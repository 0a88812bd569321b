# @package _global_
# The paper to the letter. docs/method.md says why the defaults differ.
drop_copies: false
normalise: 0
system:
  level_segments: false
descriptor:
  divide_paper: false
  drop_specks: false
  angle: atan
  regularise: singular
