"""Numba's compiler, with a disk cache that follows a kernel's imports.

Numba builds the constants and the kernels that a kernel uses into its code, but watches only the
kernel's own file. Here the name of the cached code also holds a hash of every module of the package
that the file imports, directly or through others.
"""

import ast
import inspect
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from hashlib import sha256
from importlib.util import resolve_name
from pathlib import Path
from typing import Any

from numba import njit
from numba.core import caching, lowering
from numba.core.compiler import CompilerBase, DefaultPassBuilder
from numba.core.compiler_machinery import register_pass
from numba.core.typed_passes import NativeLowering

from rdv_torch.storage import cache_root


def kernel(function: Callable[..., Any]) -> Any:
    """The decorator of every CPU kernel: cached on disk, free of the GIL, IEEE division by zero."""
    compiled = njit(nogil=True, error_model="numpy")(function)
    with suppress(RuntimeError):  # no folder is writable, so each process compiles for itself
        compiled._cache = _Cache(function)
    return compiled


def helper(function: Callable[..., Any]) -> Any:
    """For a function that only kernels call, and that makes no array. It is cached as part of them.

    Its loops are not unrolled: they are short, and unrolled they compile and run more slowly.
    """
    return inlined(function, forceinline=False, pipeline_class=_CompactCompiler)


def inlined_helper(function: Callable[..., Any]) -> Any:
    """As ``inlined``, but its loops are not unrolled, like those of a ``helper``."""
    return inlined(function, pipeline_class=_CompactCompiler)


def inlined(function: Callable[..., Any], **options: Any) -> Any:
    """For a kernel's innermost helpers, where a call would spill the vector registers."""
    bare = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "_nrt": False}
    return njit(error_model="numpy", **({"forceinline": True} | bare | options))(function)


class _CompactLower(lowering.Lower):
    def pre_lower(self) -> None:
        super().pre_lower()
        self.function.attributes.add("optsize")


@register_pass(mutates_CFG=True, analysis_only=False)
class _CompactLowering(NativeLowering):
    _name = "compact_lowering"
    lowering_class = _CompactLower


class _CompactCompiler(CompilerBase):
    def define_pipelines(self) -> list[Any]:
        pipeline = DefaultPassBuilder.define_nopython_pipeline(self.state)
        pipeline.passes = [
            (_CompactLowering if step is NativeLowering else step, purpose)
            for step, purpose in pipeline.passes
        ]
        pipeline.finalize()
        return [pipeline]


class _InCacheRoot(caching.InTreeCacheLocator):
    """For a read-only install. Numba's own last resort needs a home folder."""

    def get_cache_path(self) -> str:
        return str(cache_root() / "kernels" / self.get_suitable_cache_subpath(self._py_file))


class _Files(caching.CompileResultCacheImpl):
    _locator_classes = (caching.UserProvidedCacheLocator, caching.InTreeCacheLocator, _InCacheRoot)

    def __init__(self, function: Callable[..., Any]) -> None:
        self._digest = _digest_with_imports(Path(inspect.getfile(function)), function.__module__)
        super().__init__(function)

    def get_filename_base(self, fullname: str, abiflags: str) -> str:
        return f"{super().get_filename_base(fullname, abiflags)}-{self._digest}"


class _Cache(caching.FunctionCache):
    """A cache that cannot be read or written is a miss, and the kernel is compiled instead."""

    _impl_class = _Files

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            return super().load_overload(sig, target_context)
        except Exception:  # Damaged files raise many types.
            # Saving reads the index first, so a damaged one is emptied to let the cache heal.
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(Exception):  # The disk may be full, or a damaged index may be read-only.
            super().save_overload(sig, data)


def _digest_with_imports(file: Path, module: str) -> str:
    root = file.parents[module.count(".") + (file.stem == "__init__")]
    sources: dict[Path, bytes] = {}
    waiting = [file]
    while waiting:
        path = waiting.pop()
        if path not in sources:
            sources[path] = path.read_bytes()
            waiting += _imported_files(root, path, sources[path])
    return sha256(b"".join(sources[path] for path in sorted(sources))).hexdigest()[:12]


@cache
def _imported_files(root: Path, file: Path, source: bytes) -> list[Path]:
    """The files of its own package that a module imports at its top level."""
    folders = file.relative_to(root).parent.parts
    names = []
    for statement in ast.parse(source).body:
        if isinstance(statement, ast.Import):
            names += [alias.name for alias in statement.names]
        elif isinstance(statement, ast.ImportFrom):
            written = "." * statement.level + (statement.module or "")
            origin = resolve_name(written, ".".join(folders))
            # What is imported from a package may be a module too.
            names += [origin, *(f"{origin}.{alias.name}" for alias in statement.names)]
    own = [root.joinpath(*name.split(".")) for name in names if name.split(".")[0] in folders[:1]]
    candidates = (path for stem in own for path in (stem.with_suffix(".py"), stem / "__init__.py"))
    return [path for path in candidates if path.is_file()]
