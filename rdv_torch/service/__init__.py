"""``rdv serve``: the verifier over HTTP, and one page for people. It needs the extra ``serve``."""

from rdv_torch.service.gate import Capacity
from rdv_torch.service.server import create_app, serve

__all__ = ["Capacity", "create_app", "serve"]
