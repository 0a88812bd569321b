# An SVM with an RBF kernel, whose C and γ are chosen by the validation AUC.
_target_: rdv_torch.learners.SvmSearch
costs: [1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1024, 2048, 4096]  # the values of C that are tried
gamma_factors: [0.5, 1, 2]  # γ is each of these over the number of features
tolerance: 1.0e-3  # the largest violation of the KKT conditions
margin: 0.002  # a candidate this far behind in AUC is solved only roughly; 1 solves all fully
cache_mb: 2048  # the most memory for kernel rows, in megabytes
backend: ${backend}
