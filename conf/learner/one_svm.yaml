# An SVM with no search over C and γ.
defaults:
  - svm
  - _self_

costs: [1]  # the values of C that are tried
gamma_factors: [1]  # γ is each of these over the number of features
