"""The Riemannian dissimilarity vector as a layer."""

from typing import get_args

import torch
from torch import Tensor, nn

from rdv_torch.compute import Backend
from rdv_torch.errors import require_choice
from rdv_torch.geometry import Pole, rdv, resolve_measure
from rdv_torch.geometry.measures import MeasureLike


class RDV(nn.Module):
    """``rdv`` as a module. It computes in float32 or float64, under autocast too.

    Args:
        measure: ``airm``, ``stein``, ``jeffrey``, ``log_euclidean``, ``bures``, ``euclidean``, a
            ``Measure``, or a function δ²(x, y).
        pole: ``common``, ``local``, or SPD matrices ``(..., d, d)``. A tensor becomes a buffer,
            and a parameter is learned; a ``geoopt.ManifoldParameter`` stays positive definite
            under geoopt's optimisers.
        backend: ``auto`` for the kernels, ``torch`` for the plain form, or ``triton``.

    Raises:
        InputError: The measure, the pole or the backend has an unknown name.

    Examples:
        >>> import torch
        >>> from rdv_torch.nn import RDV, CovariancePooling
        >>> references, questions = CovariancePooling()(torch.randn(2, 8, 4, 20, 30))
        >>> RDV("stein", pole="local")(references, questions).shape
        torch.Size([8, 10])
    """

    def __init__(
        self,
        measure: MeasureLike = "airm",
        pole: Pole | Tensor = "common",
        backend: Backend = "auto",
    ) -> None:
        super().__init__()
        resolve_measure(measure)
        require_choice("backend", backend, get_args(Backend))
        self.measure, self.backend = measure, backend
        if isinstance(pole, str):
            require_choice("pole", pole, get_args(Pole))
        elif not isinstance(pole, nn.Parameter):
            pole = nn.Buffer(torch.as_tensor(pole).detach().clone())
        self.pole: Pole | Tensor = pole

    def forward(self, references: Tensor, questions: Tensor) -> Tensor:
        """Compare each pair.

        Args:
            references: SPD matrices, ``(..., d, d)``.
            questions: SPD matrices, ``(..., d, d)``. The leading axes of the two broadcast.

        Returns:
            ``(..., d(d+1)/2)``, in float64 if an input or the pole is, and else in float32.

        Raises:
            NotPositiveDefiniteError: With the index of the first matrix that is not.
            InputError: The shapes or the devices do not fit.

        Examples:
            >>> import torch
            >>> from rdv_torch.nn import RDV
            >>> RDV()(torch.eye(2), torch.e * torch.eye(2)).round(decimals=4)
            tensor([1., 0., 1.])
        """
        pole = self.pole if isinstance(self.pole, str) else _widened(self.pole)
        return rdv(_widened(references), _widened(questions), self.measure, pole, self.backend)

    def extra_repr(self) -> str:
        pole = self.pole if isinstance(self.pole, str) else tuple(self.pole.shape)
        return f"measure={self.measure!r}, pole={pole!r}"


def _widened(matrices: Tensor) -> Tensor:
    """A layer before this one may have left them in half precision."""
    return matrices.to(torch.promote_types(matrices.dtype, torch.float32))
