"""What the Dockerfile and its docs promise, as far as it shows without a container engine."""

import re
import tomllib
from pathlib import Path

from rdv_torch.service.server import _GRACE_SECONDS

ROOT = Path(__file__).parent.parent
DOCKERFILE = (ROOT / "Dockerfile").read_text("utf-8")


def test_no_image_runs_as_root():
    _, base, *others = re.split(r"^FROM ", DOCKERFILE, flags=re.MULTILINE)
    assert re.findall(r"^USER (.*)", DOCKERFILE, re.MULTILINE) == ["1000:1000"]
    assert "\nUSER " in base
    assert all(stage.startswith("base ") for stage in others)


def test_the_service_has_a_health_check_and_time_to_stop():
    assert re.search(r"AS service\n.*HEALTHCHECK.*/health", DOCKERFILE, re.DOTALL)
    docs = (ROOT / "docs/guides/service.md").read_text("utf-8")
    timeouts = re.findall(r"--stop-timeout (\d+)", DOCKERFILE + docs)
    assert min(map(int, timeouts)) > _GRACE_SECONDS


def test_the_image_installs_only_extras_that_exist():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    (extras,) = re.findall(r"/src\[(.*?)\]", DOCKERFILE)
    assert {*extras.split(",")} <= {*project["optional-dependencies"]}
