"""Other machines: a wheel, a user with no home, and a console with few characters."""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from zipfile import ZipFile

import pytest

from rdv_torch.storage import cache_root
from tests.support import on_folder, run_module

ROOT = Path(__file__).parent.parent


def files_below(folder):
    return {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()}


def test_a_wheel_holds_every_file_and_runs_on_a_plain_console(collection, tmp_path):
    source, installed = tmp_path / "source", tmp_path / "installed"
    for folder in ("rdv_torch", "conf"):
        assert not any(path.is_symlink() for path in (ROOT / folder).rglob("*"))
        shutil.copytree(
            ROOT / folder, source / folder, ignore=shutil.ignore_patterns("__pycache__", ".*")
        )
    for file in ("pyproject.toml", "setup.py", "README.md", "NOTICE"):
        shutil.copy(ROOT / file, source)
    build = "from setuptools.build_meta import build_wheel; build_wheel('dist')"
    subprocess.run([sys.executable, "-c", build], cwd=source, check=True, capture_output=True)
    with ZipFile(*source.glob("dist/*.whl")) as wheel:
        wheel.extractall(installed)
    (notice,) = installed.glob("*.dist-info/licenses/NOTICE")
    assert "MobileNetV4" in notice.read_text("utf-8")
    configs = {f"conf/{name}" for name in files_below(source / "conf")}
    assert files_below(installed / "rdv_torch") == files_below(source / "rdv_torch") | configs

    settings = [*on_folder(collection), "learner=gaussian", "backend=torch", "hydra.run.dir='Zoë'"]
    environment = os.environ | {"PYTHONIOENCODING": "ascii"}
    process = run_module("rdv_torch.train", *settings, cwd=installed, env=environment)
    assert process.returncode == 0, process.stderr
    assert r"Zo\xeb" in process.stdout


@pytest.mark.skipif(os.name == "nt", reason="Windows does not read $HOME")
def test_without_a_home_the_cache_is_a_private_temporary_folder(tmp_path, monkeypatch):
    for name in ("RDV_CACHE", "XDG_CACHE_HOME"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HOME", str(tmp_path))
    assert cache_root() == tmp_path / ".cache/rdv_torch"
    monkeypatch.setenv("HOME", os.devnull)
    assert cache_root() == cache_root()
    assert cache_root().stat().st_mode & 0o777 == 0o700
