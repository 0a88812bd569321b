"""The disk cache of compiled kernels is never stale, and never stops a kernel."""

import importlib
import sys
from pathlib import Path

import pytest
from numba.core import config

SOURCES = {
    "__init__": "",
    "constants": "FACTOR = 2\n",
    "middle": "from .constants import FACTOR\n",
    "unrelated": "NAME = 'a'\n",
    "kernels": (
        "from drawn import middle\n"
        "from rdv_torch.compute.lanes import kernel\n"
        "FACTOR = middle.FACTOR\n"
        "@kernel\n"
        "def scaled(x):\n"
        "    return FACTOR * x\n"
    ),
}


@pytest.fixture
def package(tmp_path, monkeypatch):
    folder = tmp_path / "drawn"
    folder.mkdir()
    for name, source in SOURCES.items():
        (folder / f"{name}.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr(config, "CACHE_DIR", "")
    return folder


def run_afresh():
    """The kernel's answer for 10, and whether its code came from the disk."""
    scaled = importlib.import_module("drawn.kernels").scaled
    answer = scaled(10)
    for name in [name for name in sys.modules if name.partition(".")[0] == "drawn"]:
        del sys.modules[name]
    return answer, bool(scaled.stats.cache_hits)


def test_only_an_edit_to_what_a_kernel_imports_compiles_it_again(package):
    assert run_afresh() == (20, False)
    (package / "unrelated.py").write_text("NAME = 'b'\n")
    assert run_afresh() == (20, True)
    (package / "constants.py").write_text("FACTOR = 3\n")
    assert run_afresh() == (30, False)
    assert run_afresh() == (30, True)


def test_an_install_that_cannot_be_written_keeps_kernels_in_the_cache_folder(package, monkeypatch):
    (package / "__pycache__").touch()  # a file in the way stops even the superuser
    monkeypatch.setenv("RDV_CACHE", str(package.parent / "cache"))
    assert [run_afresh(), run_afresh()] == [(20, False), (20, True)]
    assert list(Path(package.parent, "cache/kernels").rglob("*.nbc"))


def test_kernels_run_where_nothing_can_be_written(package, monkeypatch):
    (package / "__pycache__").touch()
    monkeypatch.setenv("RDV_CACHE", str(package / "__pycache__"))
    assert [run_afresh(), run_afresh()] == [(20, False), (20, False)]


@pytest.mark.parametrize(("pattern", "kept"), [("*.nbi", 0), ("*.nbc", 0), ("*.nbc", 500)])
def test_a_damaged_cache_is_a_miss_and_heals(package, pattern, kept):
    run_afresh()
    (file,) = package.rglob(pattern)
    file.write_bytes(file.read_bytes()[:kept])
    assert [run_afresh(), run_afresh()] == [(20, False), (20, True)]


@pytest.mark.parametrize("pattern", ["*.nbi", "*.nbc"])
def test_a_cache_file_that_can_be_neither_read_nor_written_is_a_miss(package, pattern):
    run_afresh()
    (file,) = package.rglob(pattern)
    file.unlink()
    file.mkdir()
    assert run_afresh() == (20, False)
