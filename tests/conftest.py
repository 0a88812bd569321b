import os
import shutil
from itertools import count

import pytest
import torch

from rdv_torch import Verifier
from rdv_torch.data import Folder, load_dataset, write_collection
from rdv_torch.data.synthetic import write_samples
from tests.servers import HAS_POSTGRES, running_postgres
from tests.support import NEEDS_CUDA, signed

ON_CUDA = [NEEDS_CUDA, pytest.mark.cuda]


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=ON_CUDA)])
def device(request):
    return torch.device(request.param)


@pytest.fixture(params=[torch.float32, torch.float64], ids=["float32", "float64"])
def dtype(request):
    return request.param


@pytest.fixture(params=["auto", "torch", pytest.param("triton", marks=ON_CUDA)])
def backend(request):
    return request.param


@pytest.fixture(scope="session", autouse=True)
def isolated_environment(tmp_path_factory):
    """No test reads the user's data or cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RDV_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.delenv("RDV_DATA", raising=False)
        yield


@pytest.fixture(scope="session")
def collection(tmp_path_factory):
    """Eight synthetic writers, with 8 genuine and 6 forged samples each. Do not change it."""
    folder = tmp_path_factory.mktemp("collection")
    write_collection(folder, writers=8, genuine=8, forged=6)
    return folder


@pytest.fixture(scope="session")
def dataset(collection, isolated_environment):
    return load_dataset(Folder(str(collection)))


@pytest.fixture(scope="session")
def verifier():
    return Verifier.load()


@pytest.fixture(scope="session")
def alice(verifier):
    """The enrolment of five signatures of invented writer 1."""
    return verifier.enroll([signed(index) for index in range(1, 6)])


@pytest.fixture(scope="session")
def sample_files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("samples")
    write_samples(folder)
    return folder


@pytest.fixture
def samples(sample_files, tmp_path, monkeypatch):
    """The files of ``rdv samples``, in the working folder."""
    shutil.copytree(sample_files, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("RDV_CACHE", str(tmp_path / "cache"))
    return tmp_path


@pytest.fixture(scope="session")
def postgres():
    if not HAS_POSTGRES and not os.environ.get("CI"):
        pytest.skip("needs PostgreSQL")
    with running_postgres(syncs=False) as server:
        yield server


@pytest.fixture(params=["sqlite", pytest.param("postgresql", marks=pytest.mark.servers)])
def new_place(request, tmp_path):
    """It gives a place for a gallery each time that it is called, in each kind of database."""
    if request.param == "postgresql":
        return request.getfixturevalue("postgres").new_database
    numbers = count()
    return lambda: str(tmp_path / f"gallery{next(numbers)}.db")


@pytest.fixture
def place(new_place):
    return new_place()
