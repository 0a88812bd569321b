import pytest

from rdv_torch import Gallery, Registry
from rdv_torch.desk.desk import Desk, Setup
from rdv_torch.gallery import copy
from rdv_torch.verification.mandates import Mandate
from tests.support import MANDATE, signed


@pytest.fixture(scope="package")
def enrolled(tmp_path_factory, verifier):
    """Ann, Ben and Cy are the invented writers 1, 2 and 4, and sign for the account 0042."""
    with Gallery(tmp_path_factory.mktemp("desk") / "desk.db", create=True) as gallery:
        registry = Registry(gallery, verifier)
        for name, hand in (("ann", 1), ("ben", 2), ("cy", 4)):
            registry.enroll(name, [signed(index, hand) for index in range(1, 6)])
        registry.set_mandates({"0042": Mandate.from_json(MANDATE)})
    return gallery.path


@pytest.fixture
def desk(enrolled, place, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    copy(enrolled, place)
    opened = Desk(Setup(place))
    with opened.gallery:
        yield opened
