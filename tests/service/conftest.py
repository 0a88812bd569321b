"""One real ``rdv serve``, which the tests of the API and of the page share."""

import json
import os
import subprocess
import sys

import httpx
import pytest

LIMITS = "--workers", "1", "--queue", "2", "--max-megabytes", "2", "--max-pages", "6"
PROXY = "--proxy", "127.0.0.2"


class Service:
    def __init__(self, folder):
        self.folder, self.gallery, self.process = folder, folder / "people.db", None

    def start(self):
        command = [sys.executable, "-m", "rdv_torch.cli", "serve", "--port", "0", *LIMITS]
        with (self.folder / "log").open("a") as log:
            self.process = subprocess.Popen(
                [*command, *PROXY, "--gallery", self.gallery],
                env=os.environ | {"RDV_TOKEN": ""},
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
            )
        self.link = next(line.split()[1] for line in self.process.stdout if line.startswith("Open"))
        self.url, self.token = self.link.split("#token=")
        headers = {"Authorization": f"Bearer {self.token}"}
        self.client = httpx.Client(base_url=self.url, headers=headers, timeout=120, trust_env=False)

    def kill(self):
        """The workers share its output, so the end of that shows that they have ended too."""
        self.client.close()
        self.process.kill()
        self.process.communicate(timeout=60)
        self.process = None

    def log(self):
        return [json.loads(line) for line in (self.folder / "log").read_text().splitlines()]


@pytest.fixture(scope="package")
def shared_service(tmp_path_factory, sample_files):
    service = Service(tmp_path_factory.mktemp("service"))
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
