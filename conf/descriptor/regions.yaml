# The mean and covariance of ten planes in each region, for the learned metric.
_target_: rdv_torch.descriptors.Regions
smoothings: [0.0, 2.0, 4.0]  # each σ gives 14 segments of the paper's ten planes
directions: true  # 60 more segments, of the directions of the ink's edges
cleans: false  # true: read the finder's clean ink, and not the scan
