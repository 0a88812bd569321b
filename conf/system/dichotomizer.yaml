# @package _global_
# The Riemannian dichotomizer of Vasilakis, Chorianopoulos and Zois (2025).
defaults:
  - /composition@system

system:
  name: dichotomizer
normalise: auto
