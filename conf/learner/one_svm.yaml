# An SVM with no search over C and γ.
defaults:
  - svm
  - _self_

costs: [1]
gamma_factors: [1]
