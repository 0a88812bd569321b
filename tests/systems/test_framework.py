import gc
import json
import os
import re
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
import torch
from hmmlearn.hmm import CategoricalHMM
from pyriemann.geometry.distance import distance_riemann

from rdv_torch.data import Writer
from rdv_torch.errors import InputError
from rdv_torch.experiment.config import CONF, compose_config, labels
from rdv_torch.experiment.run import Experiment
from rdv_torch.learners import auc
from rdv_torch.spaces import Absolute, Correlation, Riemannian, selection
from rdv_torch.spaces.base import distance_matrix
from rdv_torch.spaces.likelihood import Chains
from rdv_torch.spaces.spaces import genuine_rows, rows
from tests.support import NEEDS_CUDA, on_folder, random_spd, run_module, system_of

FEW = "selection.features=20"
COMPOSED = [
    "descriptor=gsc dissimilarity=absolute learner=logistic",
    "descriptor=strokes dissimilarity=matching space=d scope=dependent learner=one_class",
    "scope=dependent learner=gaussian",
    "space=feature scope=dependent learner=one_class",
    f"space=matrix learner=none {FEW} selection.prototypes=3",
    f"space=d scope=dependent {FEW} selection.prototypes=3 selection.first=prototypes",
    *(
        f"system=riemannian_dspace selection.prototypes=2 selection.method={method}"
        for method in ("random", "forward", "boosting")
    ),
    "system=graphometric fusion=vote best=null",
]
BRIEFLY = {
    "metric": " system.trainer.epochs=1",
    "shape_ink": " system.members.ink.trainer.epochs=1",
}
SHIPPED = [
    f"system={path.stem}"
    + f" {FEW}" * ("features:" in path.read_text())
    + BRIEFLY.get(path.stem, "")
    for path in sorted((CONF / "system").glob("*.yaml"))
    if path.stem != "embedding"  # which needs a file, and has tests of its own
]


def fitted(dataset, *settings):
    system, learning = system_of(*settings), dataset.writers[:5]
    train = [Writer(name, genuine[:5], forged[:4]) for name, genuine, forged in learning]
    validation = [Writer(name, genuine[5:], forged[4:]) for name, genuine, forged in learning]
    list(system.fit(train, validation))
    return system


@pytest.mark.parametrize("settings", SHIPPED + COMPOSED)
def test_every_system_knows_a_writer_from_the_others(dataset, device, settings):
    system = fitted(dataset, *settings.split(), f"device={device.type}")
    writers = dataset.writers[5:]
    templates = [system.enroll(writer.genuine[:5]) for writer in writers]
    questions = [sample for writer in writers for sample in writer.genuine[5:]]
    scores = system.score(templates, questions).cpu()
    assert auc(scores.flatten(), torch.eye(3).repeat_interleave(3, 1).flatten()) > 0.8
    torch.testing.assert_close(
        system.score(templates[1:2], questions[2:4]).cpu(), scores[1:2, 2:4], atol=1e-3, rtol=1e-4
    )


@NEEDS_CUDA
@pytest.mark.cuda
@pytest.mark.parametrize("settings", [*SHIPPED, "backend=triton"])
def test_cuda_repeats_itself_and_scores_as_the_cpu_does(dataset, settings):
    def scores(device):
        system, writer = fitted(dataset, *settings.split(), f"device={device}"), dataset.writers[6]
        questions = writer.genuine[5:] + writer.forged + dataset.writers[7].genuine
        return system.score([system.enroll(writer.genuine[:5])], questions).cpu()

    found, expected = scores("cuda"), scores("cpu")
    assert torch.equal(found, scores("cuda"))
    allowed = 0.2 if "trainer" in settings else 0.02  # a descent magnifies rounding
    torch.testing.assert_close(found, expected, atol=allowed * float(expected.std()), rtol=0)


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ("descriptor=gsc", "gives vectors"),
        ("space=feature", "scope=dependent"),
        ("space=d", "scope=dependent"),
        ("system=shape space=fd", "only distances"),
        ("system=shape selection.features=3", "only distances"),
        ("system=hybrid selection.prototypes=3", "keeps no prototypes"),
        ("system=hmm_dspace space=fd", "Markov"),
        ("selection.prototypes=3 selection.method=forward", "at enrolment"),
        ("descriptor=gsc dissimilarity=correlation", "whole vectors"),
        ("learner=none space=fd", "one distance"),
        ("fusion=vote scope=dependent", "whole segments"),
        ("system=gsc_wd normalise=1", "normalise=0"),
    ],
)
def test_nonsense_is_refused_with_its_reason(settings, reason):
    with pytest.raises(InputError, match=reason):
        system_of(*settings.split())


def test_a_recomposed_system_does_not_pass_for_the_papers():
    assert labels(compose_config("scope=dependent"))["system"] == (
        "covariances-riemannian-fd-dependent-svm"
    )


@pytest.mark.parametrize("name", ["hybrid", "riemannian_hybrid"])
def test_a_hybrid_template_holds_no_signature(dataset, name):
    system, writer = fitted(dataset, f"system={name}", FEW), dataset.writers[6]
    template = system.enroll(writer.genuine[:5])
    assert system.size(template) == (20, 0)
    assert template.rows.args[-1].untyped_storage().nbytes() == 0
    held = gc.get_referents(*template, *gc.get_referents(*template))
    assert not any(item is sample for item in held for sample in writer.genuine)
    genuine, forged = (system.score([template], q) for q in (writer.genuine[5:], writer.forged))
    assert genuine.mean() > forged.mean()


def test_the_four_spaces():
    references = torch.tensor([[[0.0, 0]], [[3, 4]], [[6, 8]]])
    question = torch.tensor([[[0.0, 4]]])
    found = {
        space: rows(space, Absolute(), references[:2], question).tolist()
        for space in ("feature", "matrix", "fd", "d")
    }
    assert found == {
        "feature": [[[0, 4]]],
        "matrix": [[[4]], [[3]]],
        "fd": [[[0, 4]], [[3, 0]]],
        "d": [[[4, 3]]],
    }
    assert genuine_rows("matrix", Absolute(), references, [0]).tolist() == [[5], [10]]
    assert genuine_rows("d", Absolute(), references, [0]).tolist() == [[7.5], [5], [10]]


def test_distances_match_their_oracles():
    x, y = random_spd(2, 3), random_spd(1, 3, seed=1)
    expected = [np.linalg.norm(distance_riemann(each.numpy(), y[0].numpy())) for each in x]
    assert distance_matrix(Riemannian(pole="local"), x, y)[:, 0].tolist() == pytest.approx(expected)
    flat = distance_matrix(Riemannian("euclidean", "local"), x, y)[:, 0]
    torch.testing.assert_close(flat, (x - y).flatten(1).norm(dim=1).float())
    bits = torch.rand(2, 1, 99, generator=torch.Generator().manual_seed(0)).round()
    phi = np.corrcoef(bits[:, 0])[0, 1]
    assert distance_matrix(Correlation(), bits[:1], bits[1:]).item() == pytest.approx((1 - phi) / 2)


def test_prototypes_cover_the_references_or_keep_away_from_impostors():
    points = torch.tensor([0.0, 1, 2, 10, 11, 12, 30])[:, None]
    own = torch.cdist(points, points)
    best = min(combinations(range(7), 3), key=lambda chosen: own[list(chosen)].amin(0).max())
    assert selection.centres(own, 3) == list(best) == [1, 4, 6]
    impostors = torch.cdist(points, torch.tensor([[-3.0], [-2], [3]]))
    assert selection.forward(own, impostors, 1) == [6]


def test_the_forward_algorithm_matches_hmmlearn():
    random = np.random.default_rng(0)
    stay, emit = np.array([0.7, 0.4, 1]), random.dirichlet(np.ones(5), 3)
    oracle = CategoricalHMM(3)
    oracle.startprob_, oracle.emissionprob_ = np.eye(3)[0], emit
    oracle.transmat_ = np.diag(stay) + np.diag(1 - stay[:2], 1)
    symbols = random.integers(5, size=(4, 12))
    found = Chains(torch.tensor(stay)[None], torch.tensor(emit)[None]).log_likelihoods(
        torch.tensor(symbols)
    )
    assert found[:, 0].tolist() == pytest.approx([oracle.score(s[:, None]) / 12 for s in symbols])


def test_identification_and_robustness_run_with_and_without_learning(collection, tmp_path):
    def run(*settings):
        config = compose_config(*on_folder(collection), "protocol.questions=16", *settings)
        return Experiment(config).run(tmp_path)

    named = run("system=shape", "protocol=identification")
    assert [named["metrics"][k] for k in ("top1", "strangers_named")] == [100, 0]
    assert named["cost"]["prototypes"] == 4
    # By chance, a quarter of the questions would rank their own writer first among four.
    assert run("protocol=identification", "learner=one_svm")["metrics"]["top1"] > 60
    altered = run(
        "system=shape_ink",
        BRIEFLY["shape_ink"].strip(),
        "protocol=robustness",
        "protocol.alterations=[pen_even]",
    )
    assert len(altered["by_fold"]) == 2
    even, plain = (altered["by_alteration"][each] for each in ("pen_even", "unaltered"))
    assert even["far"] - even["frr"] < plain["far"] - plain["frr"]  # fewer questions are accepted
    with pytest.raises(InputError, match="has to learn"):
        Experiment(compose_config(*on_folder(collection), "protocol=fixed"))


def test_the_example_in_the_docs_runs(collection, tmp_path):
    page = (Path(__file__).parents[2] / "docs/guides/own.md").read_text(encoding="utf-8")
    for name, text in re.findall(r"`([\w/]+\.(?:py|yaml))`:\n\n```\w+\n(.*?)```", page, re.DOTALL):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text, encoding="utf-8")
    (command,) = re.findall(r"python -m (rdv_torch.train --config-dir.*)", page)
    settings = [*on_folder(collection), "hydra.run.dir=out"]
    process = run_module(*command.split(), *settings, cwd=tmp_path, env=os.environ)
    assert process.returncode == 0, process.stderr
    results = json.loads((tmp_path / "out/results.json").read_text())
    assert results["labels"]["system"] == "profiles"
    assert results["metrics"]["eer_random"] < 15
