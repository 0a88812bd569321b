_target_: rdv_torch.descriptors.Covariances
divide_paper: true
drop_specks: true
thinning: start  # start or end of the patch density's steepest drop, or a fixed level
zero_off_trace: true
smoothing: 0.0  # σ of a Gaussian, in pixels
stencil: auto  # sobel, diff, or auto: sobel for two-level images and diff for grey ones
angle: atan2  # atan2 or atan
split_first: columns  # columns or rows
ridge: 1.0e-4
regularise: always  # always or singular
