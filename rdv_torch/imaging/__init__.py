"""From a file to clean ink: decode its pages, find their signatures, lift them off, and thin."""

from rdv_torch.imaging.decoding import decode
from rdv_torch.imaging.sample import Sample
from rdv_torch.imaging.threshold import Tones, otsu, read_tones

__all__ = ["Sample", "Tones", "decode", "otsu", "read_tones"]
