"""A batch on a Ray cluster of the test's own, which stays on this machine."""

import os
import signal
from pathlib import Path

import pytest
from PIL import Image

from rdv_torch.batch import Manifest, judge_all, judging
from rdv_torch.desk.cluster import Cluster
from rdv_torch.desk.desk import Desk, Setup
from rdv_torch.desk.drafts import draft_case
from tests.support import OneProcess, pasted, signed

pytestmark = pytest.mark.servers


@pytest.fixture
def address(tmp_path, monkeypatch, pytestconfig):
    """Ray reads these settings when it is imported. They keep it on the loopback address.

    Without a file that describes the cluster, it would ask the network which cloud this is.
    """
    (tmp_path / "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
    monkeypatch.setenv("PYTHONPATH", str(pytestconfig.rootpath))
    utilities = pytest.importorskip("ray.cluster_utils")
    head = {"num_cpus": 1, "include_dashboard": False, "object_store_memory": 10**8}
    cluster = utilities.Cluster(initialize_head=True, head_node_args=head)
    yield cluster.address
    cluster.shutdown()


def test_a_batch_whose_worker_is_killed_gives_the_result_of_a_local_run(
    enrolled, address, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    for name, hand in (("a", 1), ("b", 2), ("c", 3)):
        Image.fromarray(signed(6, hand)).save(f"{name}.png")
    Path("d.png").write_bytes(pasted(signed(6)))
    rows = [f"{name}.png,0042,5" for name in ("a", "b", "gone", "c", "d")]
    Path("day.csv").write_text("\n".join(["file,account,amount", *rows]))
    manifest, killed = Manifest(Path("day.csv")), tmp_path / "killed"
    judge_all(manifest, OneProcess(Desk(Setup(enrolled))), Path("local.csv"))

    def dies_once(desk, source, *arguments):
        if source.name == "b.png" and not killed.exists():
            killed.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return draft_case(desk, source, *arguments)

    monkeypatch.setattr(judging, "draft_case", dies_once)
    with Cluster(Setup(enrolled), address) as cluster:
        counts = judge_all(manifest, cluster, Path("cluster.csv")).document
    assert killed.exists()
    assert [counts[each] for each in ("accept", "review", "reject", "unjudged")] == [1, 2, 1, 1]
    assert Path("cluster.csv").read_bytes() == Path("local.csv").read_bytes()
