"""How a system is measured: splits, reference draws and error rates. It knows only ``System``."""

from rdv_torch.protocol.evaluation import FoldResult, evaluate_fold, held_out_thresholds
from rdv_torch.protocol.given import Split
from rdv_torch.protocol.probes import Identification, Robustness
from rdv_torch.protocol.splits import CrossDataset, Fixed, Fold, Protocol, TwoFold
from rdv_torch.protocol.summary import summarise

__all__ = [
    "CrossDataset",
    "Fixed",
    "Fold",
    "FoldResult",
    "Identification",
    "Protocol",
    "Robustness",
    "Split",
    "TwoFold",
    "evaluate_fold",
    "held_out_thresholds",
    "summarise",
]
