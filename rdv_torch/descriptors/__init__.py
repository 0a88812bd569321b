"""From ink to descriptors."""

from rdv_torch.descriptors.base import Described, Descriptor, Form, Levelled, reads_clean_ink
from rdv_torch.descriptors.covariance import Covariances, describe
from rdv_torch.descriptors.deep_covariance import DeepCovariances
from rdv_torch.descriptors.embedding import Backbone, FeatureFile
from rdv_torch.descriptors.graphometric import Graphometric
from rdv_torch.descriptors.grids import Columns, GridDescriptor
from rdv_torch.descriptors.gsc import Gsc
from rdv_torch.descriptors.ink import Ink
from rdv_torch.descriptors.multiscale import Multiscale
from rdv_torch.descriptors.pressure import Pressure
from rdv_torch.descriptors.regions import Regions
from rdv_torch.descriptors.strokes import Strokes

__all__ = [
    "Backbone",
    "Columns",
    "Covariances",
    "DeepCovariances",
    "Described",
    "Descriptor",
    "FeatureFile",
    "Form",
    "Graphometric",
    "GridDescriptor",
    "Gsc",
    "Ink",
    "Levelled",
    "Multiscale",
    "Pressure",
    "Regions",
    "Strokes",
    "describe",
    "reads_clean_ink",
]
