"""The folder and the names that docstrings' examples use, as docs/reference/api.md sets them up."""

import re
import shutil
from contextlib import chdir
from pathlib import Path

import pytest

#: The examples of these modules use the samples. All others stand by themselves.
NEED_SAMPLES = tuple(
    f"rdv_torch.{name}." for name in ("errors", "gallery", "imaging", "vault", "verification")
)


@pytest.fixture(scope="session")
def examples_setting(tmp_path_factory):
    from rdv_torch.data.synthetic import write_samples
    from tests.support import locked_pdf, signed

    folder, names = tmp_path_factory.mktemp("examples"), {}
    write_samples(folder)
    (folder / "locked.pdf").write_bytes(locked_pdf(signed(6), "right"))
    page = (Path(__file__).parent / "docs/reference/api.md").read_text("utf-8")
    with chdir(folder):
        exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], names)
    names["gallery"].close()
    return folder, names


@pytest.fixture(autouse=True)
def example_in_its_own_folder(request):
    """Each example gets a copy of the folder, because some change the gallery."""
    if not request.node.name.startswith(NEED_SAMPLES):
        yield
        return
    folder, names = request.getfixturevalue("examples_setting")
    copy = shutil.copytree(folder, request.getfixturevalue("tmp_path") / "samples")
    with chdir(copy), names["Gallery"](copy / "people.db") as gallery:
        own = {"gallery": gallery, "registry": names["Registry"](gallery, names["verifier"])}
        request.getfixturevalue("doctest_namespace").update(names | own)
        yield
