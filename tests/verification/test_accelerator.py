"""The verifier on a GPU: on the simulated one, and on a real one if there is any."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from dataclasses import dataclass, field
from io import BytesIO
from threading import Event

import numpy as np
import pytest
import torch
from PIL import Image

from rdv_torch import Gallery, Registry, Verifier
from rdv_torch.compute.accelerator import Batcher, accelerator_on, using
from rdv_torch.data import Folder, load_dataset, write_collection
from rdv_torch.desk.desk import Setup
from rdv_torch.desk.drafts import Question, draft_case
from rdv_torch.desk.pool import Pool, WorkerError
from rdv_torch.desk.sources import Source
from rdv_torch.finder.inference import detect, own_ink
from rdv_torch.imaging import Sample
from rdv_torch.spaces import Matching, PressureMatching
from rdv_torch.spaces.base import distance_matrix
from rdv_torch.synthesis.documents import cheque
from rdv_torch.systems.pairwise import described
from rdv_torch.verification.evaluation import evaluate
from rdv_torch.verification.signers import Signers
from tests.conftest import ON_CUDA
from tests.simulated_cuda import simulated_cuda
from tests.support import NEEDS_CUDA, pasted, rdv, saved, signed

#: Rounding can move a pixel across a threshold of the ink, and that moves a score by up to this.
CLOSE = 0.05


@pytest.fixture(params=["simulated", pytest.param("real", marks=ON_CUDA)])
def gpu(request):
    with simulated_cuda() if request.param == "simulated" else nullcontext():
        yield request.param


@pytest.fixture
def tf32():
    products = torch.backends.cuda.matmul
    before, products.fp32_precision = products.fp32_precision, "tf32"
    yield
    products.fp32_precision = before


def assert_same(found, expected):
    for key in ("decision", "reasons"):
        assert found[key] == expected[key]
    assert found["score"] == pytest.approx(expected["score"], abs=CLOSE)


def test_documents_side_by_side_get_the_verdicts_of_the_cpu(gpu, verifier, alice):
    questions = [signed(6), signed(2, forged=True), pasted(signed(1)), cheque(signed(7))]
    questions.append(np.rot90(signed(8)))
    if gpu == "real":
        questions += [signed(k, hand) for k in range(9, 15) for hand in (1, 2)]
    expected = [verifier.verify(each, alice).as_json() for each in questions]
    assert {each["decision"] for each in expected} >= {"accept", "reject"}
    accelerated = Verifier.load(device="cuda")
    with ThreadPoolExecutor(len(questions)) as threads:
        found = threads.map(lambda each: accelerated.verify(each, alice).as_json(), questions)
    for own, of_the_cpu in zip(found, expected, strict=True):
        assert_same(own, of_the_cpu)


def test_references_are_read_before_their_streams_are_closed(gpu):
    def streams():
        for index in (1, 2):
            with BytesIO(saved(Image.fromarray(signed(index)))) as stream:
                yield stream

    assert len(Verifier.load(device="cuda").enroll(streams()).signatures) == 2


def test_a_batch_changes_no_result_even_where_tf32_is_allowed(gpu, tf32):
    greys = torch.from_numpy(np.stack([signed(k)[14:206, 28:412] for k in (1, 2, 3)]))
    images, inside = (greys / 255)[:, None, None].expand(-1, 1, 3, -1, -1), torch.ones(1, 192, 384)
    descriptors = described([Sample.from_pixels(signed(k), "") for k in (1, 2, 3, 4)])

    def measured(k):
        sides = descriptors[: k + 1], descriptors[k + 1 : k + 2]
        distances = [distance_matrix(each, *sides) for each in (Matching(), PressureMatching())]
        centres, boxes, initials = detect(images[k])
        chances = [each.sigmoid() for each in (centres, initials, own_ink(images[k], inside))]
        return [*distances, boxes / 384, *chances]

    expected, batcher, requests = [*map(measured, range(3))], accelerator_on("cuda"), {}

    def with_those_before(work, request):
        requests.setdefault(work, []).append(request)
        return driver.submit(batcher.compute, work, requests[work]).result()[-1]

    with ThreadPoolExecutor(1) as driver, using(with_those_before):
        found = [*map(measured, range(3))]
    assert [len(batch) for batch in requests.values()] == [3] * 4
    torch.testing.assert_close(found, expected, atol=1e-4, rtol=0)
    assert torch.backends.cuda.matmul.fp32_precision == "tf32"


def test_the_host_waits_once_for_a_network_and_twice_for_a_matching(alice):
    with simulated_cuda() as gpu:
        verifier = Verifier.load(device="auto")
        verifier.verify(signed(6), alice)  # which uploads the weights
        gpu.waits.clear()
        assert verifier.verify(signed(7), alice).accepted
    # The detector and the lifter; shape, pressure and resemblance; and both again for copies.
    assert gpu.waits == {"cpu": 2 + 2 * 5}


def test_workers_share_their_parents_gpu(gpu, verifier, alice, tmp_path):
    with Gallery(tmp_path / "g", create=True) as gallery:
        Registry(gallery, verifier).enroll("alice", [signed(k) for k in range(1, 6)])
    files = [saved(Image.fromarray(each)) for each in (signed(6), signed(2, forged=True))]
    question = Question(Signers.of(["alice"]))
    with Pool(Setup(tmp_path / "g", device="cuda"), 2 if gpu == "real" else 1) as pool:
        drafts = [pool.submit(draft_case, Source("q", file), question) for file in files]
        for draft, file in zip(drafts, files, strict=True):
            assert_same(draft.result()[0].verdict, verifier.verify(file, alice).as_json())
        pool.desk.verifier.accelerator.compute = lambda *_: 1 / 0
        with pytest.raises(WorkerError, match="the GPU could not do its part"):
            pool.submit(draft_case, Source("q", files[0]), question).result()


def test_the_command_gives_the_verdicts_of_the_cpu(gpu, samples):
    arguments = "verify", "genuine.png", "missing.png", "--references", "alice/1.png", "--json"
    (_, expected), (code, found) = (rdv(*arguments, "--device", each) for each in ("cpu", "cuda"))
    assert_same(found[0], expected[0])
    assert (code, found[1]) == (2, expected[1])


@pytest.mark.cuda
@NEEDS_CUDA
def test_an_evaluation_gives_the_rates_of_the_cpu(verifier, tmp_path, monkeypatch):
    write_collection(tmp_path / "writers", writers=3, genuine=7, forged=3)
    rates = []
    for device in ("cpu", "cuda"):
        monkeypatch.setenv("RDV_CACHE", str(tmp_path / device))
        with using(accelerator_on(device)):
            data = load_dataset(Folder(str(tmp_path / "writers")), cleaned=True)
        rates.append(evaluate(verifier.model, data, device=device)["metrics"])
    assert rates[1] == pytest.approx(rates[0], abs=0.01)


@dataclass(frozen=True)
class Doubling:
    """Work whose first batch lasts until it is let go."""

    started: Event = field(default_factory=Event)
    let_go: Event = field(default_factory=Event)
    sizes: list = field(default_factory=list, compare=False)

    def __call__(self, requests, device):
        self.started.set()
        self.let_go.wait()
        self.sizes.append(len(requests))
        return [2 * values for (values,) in requests]


def test_requests_that_come_while_the_device_is_busy_are_one_batch():
    batcher, work = Batcher(torch.device("cpu")), Doubling()
    results = [batcher.submit(work, (np.array(0),))]
    work.started.wait()
    results += [batcher.submit(work, (np.array(k),)) for k in range(1, 20)]
    work.let_go.set()
    assert [each.result() for each in results] == [*range(0, 40, 2)]
    assert work.sizes == [1, 16, 3]
