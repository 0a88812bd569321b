"""A real ``rdv serve`` of the tests' own."""

import json
import os
import subprocess
import sys

import httpx


class Service:
    def __init__(self, folder, *options):
        self.folder, self.gallery, self.process = folder, folder / "people.db", None
        self._options = options

    def start(self):
        command = [sys.executable, "-m", "rdv_torch.cli", "serve", "--port", "0", "--workers", "1"]
        with (self.folder / "log").open("a") as log:
            self.process = subprocess.Popen(
                [*command, *self._options, "--gallery", self.gallery],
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
