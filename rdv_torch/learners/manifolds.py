"""geoopt, without the warning that its use of ``torch.jit.script`` raises on import."""

import warnings

with warnings.catch_warnings():
    warnings.filterwarnings("ignore", ".*torch.jit.script")
    import geoopt

__all__ = ["geoopt"]
