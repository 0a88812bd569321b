"""One real ``rdv serve``, which the tests of the API share."""

import pytest

from tests.service.running import Service

LIMITS = "--queue", "2", "--max-megabytes", "2", "--max-pages", "6"
PROXY = "--proxy", "127.0.0.2"


@pytest.fixture(scope="package")
def shared_service(tmp_path_factory, sample_files):
    service = Service(tmp_path_factory.mktemp("service"), *LIMITS, *PROXY)
    service.start()
    files = [("files", (path.name, path.read_bytes())) for path in sample_files.glob("alice/*")]
    service.client.post("v1/writers/alice/references", files=sorted(files)).raise_for_status()
    yield service
    if service.process:
        service.kill()


@pytest.fixture
def service(shared_service, samples):
    """It holds alice, and the working folder holds the files of ``rdv samples``."""
    if not shared_service.process:
        shared_service.start()
    return shared_service
