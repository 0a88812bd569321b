"""scikit-learn's habits for a classifier of two classes, without needing scikit-learn."""

from abc import ABC, abstractmethod
from dataclasses import fields
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from rdv_torch.errors import InputError, require_choice


class Classifier(ABC):
    """For a dataclass whose settings are the fields that its ``repr`` shows.

    Tensors give tensors. Arrays, lists and data frames give arrays.
    """

    #: The two labels in rising order. A positive decision means the second.
    classes_: np.ndarray

    @abstractmethod
    def decision_function(self, x: Any) -> Any:
        """``(..., features)`` to ``(...)``."""

    def predict(self, x: Any) -> Any:
        """Label vectors.

        Args:
            x: Vectors ``(..., features)``.

        Returns:
            Labels ``(...)``. Labels that are not numbers always come in an array.

        Raises:
            InputError: It is not fitted, or ``x`` has another width or is not finite.

        Examples:
            >>> from rdv_torch import KernelSVM
            >>> svm = KernelSVM(gamma=0.5).fit([[0], [4]], ["forged", "genuine"])
            >>> svm.predict([[3]]).tolist()
            ['genuine']
        """
        second = self.decision_function(x) > 0
        if isinstance(second, Tensor) and self.classes_.dtype.kind in "biuf":
            return torch.tensor(self.classes_, device=second.device)[second.long()]
        return self.classes_[as_array(second).astype(int)]

    def score(self, x: Any, y: Any) -> float:
        """Measure the accuracy.

        Args:
            x: Vectors ``(..., features)``.
            y: Their true labels ``(...)``.

        Returns:
            The share of ``x`` that ``predict`` labels as ``y`` does.

        Raises:
            InputError: As in ``predict``, or ``y`` has another shape.

        Examples:
            >>> from rdv_torch import KernelSVM
            >>> svm = KernelSVM(gamma=0.5).fit([[0], [4]], ["forged", "genuine"])
            >>> svm.score([[1], [3]], ["genuine", "genuine"])
            0.5
        """
        found, expected = as_array(self.predict(x)), as_array(y)
        if found.shape != expected.shape:
            raise InputError(f"y must have shape {found.shape}, not {expected.shape}")
        return float(np.mean(found == expected))

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Get the settings.

        Args:
            deep: scikit-learn passes it, and it changes nothing.

        Returns:
            The settings by name.

        Examples:
            >>> from rdv_torch import KernelSVM
            >>> KernelSVM(C=4.0).get_params()["C"]
            4.0
        """
        settings = (each.name for each in fields(self) if each.repr)  # type: ignore[arg-type]
        return {name: getattr(self, name) for name in settings}

    def set_params(self, **settings: Any) -> Self:
        """Change settings for the next ``fit``.

        Args:
            **settings: New values by name.

        Returns:
            This classifier.

        Raises:
            InputError: A name is not that of a setting.

        Examples:
            >>> from rdv_torch import KernelSVM
            >>> KernelSVM().set_params(C=4.0).C
            4.0
        """
        for name, value in settings.items():
            require_choice("a setting", name, self.get_params())
            setattr(self, name, value)
        return self

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags, Tags, TargetTags  # only scikit-learn calls this

        binary = ClassifierTags(multi_class=False)
        return Tags("classifier", TargetTags(required=True), classifier_tags=binary)


def as_array(values: Any) -> np.ndarray:
    """On the host."""
    return values.numpy(force=True) if isinstance(values, Tensor) else np.asarray(values)


def as_tensor(x: Any) -> Tensor:
    """An array is copied, as torch takes none that is read-only or runs backwards."""
    if isinstance(x, Tensor):
        return x
    try:
        array = np.asarray(x)
        return torch.from_numpy(
            array.astype(np.float32 if array.dtype == np.float32 else float, "C")
        )
    except (TypeError, ValueError):
        raise InputError("x must be a dense table of numbers") from None


def two_classes(y: Any) -> tuple[np.ndarray, Tensor]:
    """The two labels in ``y``, and ``y`` as −1 for the first and +1 for the second."""
    labels = as_array(y)
    classes = np.unique(labels)
    if len(classes) != 2 or (classes != classes).any():
        shown = ", ".join(map(str, classes[:5])) + ", …" * (len(classes) > 5)
        raise InputError(f"y must hold exactly two labels, and no NaN; it holds [{shown}]")
    return classes, torch.from_numpy(np.where(labels == classes[1], 1, -1))
