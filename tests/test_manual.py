"""The README and the getting-started pages, followed as a reader follows them.

Each ``sh`` and ``python`` block is run in order, in an empty folder. A ``text`` block shows a part
of what the block before it printed.
"""

import os
import re
import shlex
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.service.running import Service

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/start/*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.DOTALL | re.MULTILINE)
#: These would install the package, or run the tests again.
NOT_RUN = ("python3 -m venv ", "pip install ", "make ")
#: These exit with 1 if a document is not accepted.
JUDGING = ("rdv verify ", "rdv batch ")
DOCUMENTED_URL = "http://127.0.0.1:8000/"

pytestmark = pytest.mark.servers


class Terminal(ExitStack):
    """It keeps its folder and variables from one command to the next, and stops its service."""

    def __init__(self, folder):
        super().__init__()
        path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
        self.variables = os.environ | {"PATH": path, "PWD": str(folder), "no_proxy": "127.0.0.1"}
        self.service = None

    def type(self, command):
        """What the command prints."""
        if command.startswith(NOT_RUN):
            return ""
        if command.startswith("rdv serve "):
            return self._serve(command)
        if command.startswith("tensorboard "):
            return self._run(f"{command} --inspect")  # It reads the logs, and serves nothing.
        if command.startswith("curl "):
            assert DOCUMENTED_URL in command
            return self._run(command.replace(DOCUMENTED_URL, self.service.url) + " --fail")
        if command.startswith(("cd ", "export ")):
            listed = self._run(f"{command} && env -0").split("\0")[:-1]
            self.variables = dict(variable.split("=", 1) for variable in listed)
            return ""
        return self._run(command)

    def _run(self, command):
        process = subprocess.run(
            ["bash", "-c", command],
            cwd=self.variables["PWD"],
            env=self.variables,
            capture_output=True,
            text=True,
            check=False,
        )
        allowed = (0, 1) if command.startswith(JUDGING) else (0,)
        assert process.returncode in allowed, f"{command}\n{process.stderr}"
        return process.stdout

    def _serve(self, command):
        """The service takes a free port, in place of the documented one."""
        folder = Path(self.variables["PWD"])
        _, _, option, gallery = shlex.split(command)
        assert option == "--gallery"
        self.service = Service(folder)
        self.service.gallery = folder / gallery
        self.service.start()
        self.callback(self.service.kill)
        self.service.client.get("/health").raise_for_status()
        return self.service.link


def without_scores(text):
    """Scores and thresholds move a little whenever the model is fitted again."""
    return re.sub(r"[+-]\d\.\d\d", "", text)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_the_page_goes_as_it_is_told(page, tmp_path):
    blocks = BLOCK.findall(page.read_text("utf-8"))
    languages = {language for language, _ in blocks}
    assert {"sh", "text"} <= languages <= {"sh", "text", "python"}
    with Terminal(tmp_path) as terminal:
        for language, content in blocks:
            if language == "sh":
                commands = content.replace("\\\n", "").splitlines()
                printed = "".join(map(terminal.type, commands))
            elif language == "python":
                printed = terminal.type(shlex.join(["python", "-c", content]))
            else:
                for line in content.splitlines():
                    assert without_scores(line) in without_scores(printed)
