"""Whatever befalls a worker costs one answer at most, and no worker outlives its parent."""

import os
import signal
import subprocess
import sys
import time
from multiprocessing import active_children

import pytest

from rdv_torch.desk.desk import Setup
from rdv_torch.desk.pool import Pool, WorkerError
from rdv_torch.errors import GalleryError, NoSignatureError

pytestmark = pytest.mark.skipif(os.name == "nt", reason="these tests send POSIX signals")


def process_id(desk):
    return os.getpid()


def crash(desk):
    os.kill(os.getpid(), signal.SIGKILL)


def hang(desk):
    print("hanging", flush=True)
    time.sleep(60)


def find_nothing(desk):
    raise NoSignatureError("blank.png")


def fail_unpicklably(desk):
    raise KeyError(lambda: None)


@pytest.fixture(scope="module")
def pool(tmp_path_factory):
    with Pool(Setup(tmp_path_factory.mktemp("pool") / "gallery"), 1, create=True) as pool:
        yield pool


def test_errors_arrive_as_input_errors_and_the_worker_goes_on(pool):
    worker = pool.submit(process_id).result()
    with pytest.raises(NoSignatureError, match=r"blank\.png: no signature"):
        pool.submit(find_nothing).result()
    with pytest.raises(WorkerError, match="KeyError"):
        pool.submit(fail_unpicklably).result()
    assert pool.submit(process_id).result() == worker != os.getpid()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_worker_leaves_signals_to_its_parent(pool, number):
    worker = pool.submit(process_id).result()
    os.kill(worker, number)
    assert pool.submit(process_id).result() == worker


def test_a_worker_that_dies_costs_one_answer(pool):
    jobs = [pool.submit(job) for job in (process_id, crash, process_id)]
    with pytest.raises(WorkerError, match="died"):
        jobs[1].result()
    assert jobs[2].result() != jobs[0].result()


def test_a_worker_that_is_killed_while_idle_costs_no_answer(pool):
    worker = pool.submit(process_id).result()
    (process,) = (child for child in active_children() if child.pid == worker)
    process.kill()
    process.join()
    assert pool.submit(process_id).result() != worker


def test_a_job_that_takes_too_long_is_given_up_and_its_worker_killed(pool, monkeypatch):
    worker = pool.submit(process_id).result()
    monkeypatch.setattr("rdv_torch.desk.pool.PATIENCE_SECONDS", 0.1)
    with pytest.raises(WorkerError, match="given up"):
        pool.submit(hang).result()
    assert worker not in {child.pid for child in active_children()}


def test_a_worker_that_finds_no_gallery_says_so_and_tries_again(tmp_path):
    with Pool(Setup(tmp_path / "gallery"), 1, create=True) as pool:
        moved = (tmp_path / "gallery").rename(tmp_path / "moved")
        with pytest.raises(GalleryError, match="there is no gallery"):
            pool.submit(process_id).result()
        moved.rename(tmp_path / "gallery")
        assert pool.submit(process_id).result() != os.getpid()


def test_closing_the_pool_ends_a_job_and_its_worker(tmp_path):
    others = set(active_children())
    with Pool(Setup(tmp_path / "gallery"), 1, create=True) as pool:
        job = pool.submit(hang)
        while set(active_children()) <= others and not job.done():
            time.sleep(0.01)
    assert isinstance(job.exception(), WorkerError)
    assert set(active_children()) <= others


PARENT = """
import sys
from pathlib import Path
from tests.desk.test_pool import Pool, Setup, hang

Pool(Setup(Path(sys.argv[1])), 1, create=True).submit(hang).result()
"""


def test_a_busy_worker_ends_when_its_parent_is_killed(tmp_path, pytestconfig):
    command = [sys.executable, "-c", PARENT, tmp_path / "gallery"]
    with subprocess.Popen(command, cwd=pytestconfig.rootpath, stdout=subprocess.PIPE) as parent:
        assert parent.stdout.readline() == b"hanging\n"
        parent.kill()
        # The worker writes to the same pipe, which therefore closes only when it has ended.
        assert parent.communicate(timeout=20)[0] == b""
