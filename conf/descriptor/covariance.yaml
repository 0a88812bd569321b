_target_: rdv_torch.descriptors.Covariances
divide_paper: true  # whether the paper's tone is divided out
drop_specks: true  # whether isolated specks are dropped
thinning: start  # start or end of the patch density's steepest drop, or a fixed level
zero_off_trace: true  # whether the darkness is set to zero off the thinned trace
smoothing: 0.0  # σ of a Gaussian blur, in pixels
stencil: auto  # sobel, diff, or auto: sobel for two-level images and diff for grey ones
angle: atan2  # the gradient's direction, by `atan2` or `atan`
split_first: columns  # whether the segments are first cut into `columns` or `rows`
ridge: 1.0e-4  # added to each matrix's diagonal
regularise: always  # whether the ridge is added `always`, or only to a `singular` matrix
