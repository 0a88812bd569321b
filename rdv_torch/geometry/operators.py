"""The kernels as torch operators, so that autograd, ``torch.vmap`` and ``torch.compile`` see them.

``rdv_torch::vectors`` gives vec_I of Ψ(I, X), of Ψ(I, X) − Ψ(I, Y), or of the ``local`` Ψ(X, Y).
``rdv_torch::slopes`` takes a slope by vec_I(Ψ(I, X)) or by vec_I(Ψ(X, Y)) back to the matrices.
``rdv_torch::signed`` gives ``values * signs.sign()``, and with it the absolute value and its slope.
"""

from typing import Any

import torch
from torch import Tensor
from torch.autograd.forward_ad import unpack_dual

from rdv_torch.compute import Backend, allocate
from rdv_torch.geometry import dispatch
from rdv_torch.geometry.batches import Named, batch_of
from rdv_torch.geometry.measures import resolve_measure
from rdv_torch.geometry.spectral import vec

# ``torch.library.custom_op`` would import the compiler on the first call, which takes seconds.
_LIBRARY = torch.library.Library("rdv_torch", "DEF")
_LIBRARY.define("vectors(Tensor x, Tensor? y, str measure, bool local, str backend) -> Tensor")
_LIBRARY.define("slopes(Tensor x, Tensor? y, Tensor given, str measure) -> Tensor[]")
_LIBRARY.define("signed(Tensor values, Tensor signs) -> Tensor")


def vectors(x: Tensor, y: Tensor | None, *settings: Any) -> Tensor:
    """``rdv_torch::vectors``, through ``Vectors`` only where a derivative may be wanted.

    The detour takes longer than a pair's kernel.
    """
    if may_be_differentiated(x, y):
        return Vectors.apply(x, y, *settings)
    return torch.ops.rdv_torch.vectors(x, y, *settings)


def may_be_differentiated(x: Tensor, y: Tensor | None) -> bool:
    """Under ``torch.vmap`` a tensor cannot tell, so every transform counts."""
    transformed = torch._C._are_functorch_transforms_active()
    return transformed or _is_differentiated(x) or (y is not None and _is_differentiated(y))


def _is_differentiated(tensor: Tensor) -> bool:
    backwards = tensor.requires_grad and torch.is_grad_enabled()
    return backwards or unpack_dual(tensor).tangent is not None


def _named(x: Tensor, y: Tensor | None) -> Named:
    return {"x": x} if y is None else {"x": x, "y": y}


def _vectors(x: Tensor, y: Tensor | None, measure: str, local: bool, backend: Backend) -> Tensor:
    return dispatch.vectors(_named(x, y), measure, local, backend).contiguous()


def _slopes(x: Tensor, y: Tensor | None, given: Tensor, measure: str) -> list[Tensor]:
    return dispatch.slopes(_named(x, y), given, measure)


def _signed(values: Tensor, signs: Tensor) -> Tensor:
    return torch.sign(signs, out=allocate(signs, *signs.shape)).mul_(values)


def _empty_vectors(x: Tensor, y: Tensor | None, *settings: Any) -> Tensor:
    size = x.shape[-1]
    return x.new_empty(*batch_of(_named(x, y)), size * (size + 1) // 2)


def _empty_slopes(x: Tensor, y: Tensor | None, given: Tensor, measure: str) -> list[Tensor]:
    return [x.new_empty(*given.shape[:-1], *x.shape[-2:]) for _ in _named(x, y)]


def _empty_signed(values: Tensor, signs: Tensor) -> Tensor:
    return signs.new_empty(signs.shape)


def _leading(tensor: Tensor | None, axis: int | None, ndim: int) -> Any:
    """With the mapped axis first, and ``ndim`` axes after it, so that it broadcasts as before."""
    if tensor is None:
        return None
    tensor = tensor[None] if axis is None else tensor.movedim(axis, 0)
    return tensor[(slice(None), *[None] * (ndim + 1 - tensor.ndim))]


def _mapped_vectors(info: Any, axes: Any, x: Tensor, y: Tensor | None, *settings: Any) -> Any:
    sides = list(zip((x, y), axes, strict=False))
    ndim = max(side.ndim - (axis is not None) for side, axis in sides if side is not None)
    return torch.ops.rdv_torch.vectors(*(_leading(*side, ndim) for side in sides), *settings), 0


def _mapped_slopes(
    info: Any, axes: Any, x: Tensor, y: Tensor | None, given: Tensor, measure: str
) -> Any:
    ndim = given.ndim - (axes[2] is not None)
    given = _leading(given, axes[2], ndim).expand(info.batch_size, *[-1] * ndim)
    sides = (_leading(side, axis, ndim + 1) for side, axis in zip((x, y), axes, strict=False))
    found = torch.ops.rdv_torch.slopes(*sides, given, measure)
    return found, [0] * len(found)


def _mapped_signed(info: Any, axes: Any, values: Tensor, signs: Tensor) -> Any:
    ndim = signs.ndim - (axes[1] is not None)
    return _leading(values, axes[0], ndim) * _leading(signs, axes[1], ndim).sign(), 0


class Vectors(torch.autograd.Function):
    """``rdv_torch::vectors``. A registered derivative alone would not serve ``torch.func.grad``."""

    generate_vmap_rule = True

    @staticmethod
    def forward(x: Tensor, y: Tensor | None, measure: str, local: bool, backend: str) -> Tensor:
        return torch.ops.rdv_torch.vectors(x, y, measure, local, backend)

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
        x, y, ctx.measure, ctx.local, _ = inputs
        ctx.save_for_backward(x, y)

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor | None, ...]:
        x, y = ctx.saved_tensors
        (given,) = grads
        if ctx.local:
            by_x, by_y = _Slopes.apply(x, y, given, ctx.measure)
            return by_x.sum_to_size(x.shape), by_y.sum_to_size(y.shape), None, None, None
        by_x = by_y = None
        if ctx.needs_input_grad[0]:
            own = given.sum_to_size(*x.shape[:-2], given.shape[-1])
            (by_x,) = _Slopes.apply(x, None, own, ctx.measure)
        if y is not None and ctx.needs_input_grad[1]:
            own = given.sum_to_size(*y.shape[:-2], given.shape[-1])
            by_y = _Slopes.apply(y, None, own, ctx.measure)[0].neg_()
        return by_x, by_y, None, None, None


class _Slopes(torch.autograd.Function):
    """``rdv_torch::slopes``. Second derivatives are seldom wanted, and take the spectral form."""

    generate_vmap_rule = True

    @staticmethod
    def forward(x: Tensor, y: Tensor | None, given: Tensor, measure: str) -> tuple[Tensor, ...]:
        return tuple(torch.ops.rdv_torch.slopes(x, y, given, measure))

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
        x, y, given, ctx.measure = inputs
        ctx.save_for_backward(x, y, given)

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor | None, ...]:
        with torch.enable_grad():
            *sides, given = (
                t.detach().requires_grad_() for t in ctx.saved_tensors if t is not None
            )
            whole = [side.double().expand(*given.shape[:-1], -1, -1) for side in sides]
            measure = resolve_measure(ctx.measure)
            tangent = (measure.tangent if len(whole) == 2 else measure.tangent_at_identity)(*whole)
            slopes = torch.autograd.grad(vec(tangent), whole, given.double(), create_graph=True)
        *by_sides, by_given = torch.autograd.grad(slopes, [*sides, given], grads)
        return by_sides[0], by_sides[1] if len(sides) == 2 else None, by_given, None


class Signed(torch.autograd.Function):
    """``rdv_torch::signed``, in place of ``torch.abs`` where a gradient is wanted.

    That and its slope would fill three tensors of small pages, whose faults cost more than the
    logarithms do.
    """

    generate_vmap_rule = True

    @staticmethod
    def forward(values: Tensor, signs: Tensor) -> Tensor:
        return torch.ops.rdv_torch.signed(values, signs)

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
        ctx.save_for_backward(inputs[1])

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor | None, ...]:
        return Signed.apply(*grads, *ctx.saved_tensors), None


for _name, _real, _empty, _mapped in (
    ("vectors", _vectors, _empty_vectors, _mapped_vectors),
    ("slopes", _slopes, _empty_slopes, _mapped_slopes),
    ("signed", _signed, _empty_signed, _mapped_signed),
):
    _LIBRARY.impl(_name, _real, "CompositeExplicitAutograd")
    torch.library.register_fake(f"rdv_torch::{_name}", _empty, lib=_LIBRARY)
    torch.library.register_vmap(f"rdv_torch::{_name}", _mapped, lib=_LIBRARY)
torch.library.register_autograd(
    "rdv_torch::vectors", Vectors.backward, setup_context=Vectors.setup_context, lib=_LIBRARY
)
