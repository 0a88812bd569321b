import numpy as np
import pytest
import torch
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeRegressor
from sklearn.utils.class_weight import compute_sample_weight

from rdv_torch import KernelSVM
from rdv_torch.errors import InputError
from rdv_torch.learners import (
    BoostedStumps,
    Gaussian,
    Labelled,
    Logistic,
    OneClass,
    SvmSearch,
    auc,
    dual,
    svm,
)
from rdv_torch.learners.gram import Gram


def overlapping(count, features=8, seed=0):
    """Two classes that differ in spread, so that no plane separates them."""
    generator = torch.Generator().manual_seed(seed)
    y = torch.where(torch.rand(count, generator=generator) < 0.4, 1, -1)
    x = torch.randn(count, features, generator=generator, dtype=torch.float64)
    return Labelled(x.abs() * (1.5 - y[:, None] / 2), y)


def on(device, data):
    return Labelled(data.x.to(device, torch.float32), data.y.to(device))


def objective(x, support, weights, gamma):
    return np.abs(weights).sum() - weights @ rbf_kernel(x[support], gamma=gamma) @ weights / 2


def assert_matches_libsvm(model, x, y):
    oracle = SVC(C=model.C, gamma=model.gamma, tol=1e-6).fit(x, y)
    support, weights = model.solution.support.cpu(), model.solution.weights.cpu().double().numpy()
    expected = objective(x, oracle.support_, oracle.dual_coef_[0], model.gamma)
    assert objective(x, support, weights, model.gamma) == pytest.approx(expected, rel=1e-4)
    unseen = overlapping(200, seed=9).x + x.min()
    found = model.decision_function(unseen).cpu()
    np.testing.assert_allclose(found, oracle.decision_function(unseen), atol=0.02)


@pytest.mark.parametrize("cost", [0.001, 1.0, 30.0])
def test_svm_matches_scikit_learn(cost, device, dtype, backend):
    x, y = overlapping(500)
    model = KernelSVM(cost, 0.05, backend=backend).fit(x.to(device, dtype), y)
    assert_matches_libsvm(model, x, y)


def test_svm_meets_its_kkt_tolerance_with_few_cached_rows(device, backend, monkeypatch):
    for module in (dual, svm):
        monkeypatch.setattr(module, "BLOCK", 128)
    x, y = overlapping(1200)
    model = KernelSVM(4.0, 0.1, 1e-4, cache_mb=1, backend=backend).fit(x.to(device), y)
    alpha = torch.zeros(1200, dtype=torch.float64)
    alpha[model.solution.support.cpu()] = model.solution.weights.cpu().abs()
    margin = y * model.decision_function(x).cpu()
    assert margin[alpha < 4].min() > 1 - 1e-4
    assert margin[alpha > 0].max() < 1 + 1e-4
    assert alpha.max() == 4
    assert abs((alpha * y).sum()) < 1e-9


@pytest.mark.parametrize("sign", [1, -1])
def test_svm_matches_scikit_learn_when_one_class_is_rare(sign, device, backend):
    x, y = overlapping(300)
    rare = torch.cat([(y > 0).nonzero()[:, 0], (y < 0).nonzero()[:5, 0]])
    x, y = x[rare], sign * y[rare]
    assert_matches_libsvm(KernelSVM(1.0, 0.05, backend=backend).fit(x.to(device), y), x, y)


def test_kernel_rows_stay_within_their_memory():
    x, y = overlapping(400)
    gram = Gram(x, 2**16, 400, "auto")
    gram.reset(0.1)
    assert gram._rows.nbytes <= 2**16
    found = gram.combine(torch.arange(400), y.double())
    np.testing.assert_allclose(found, rbf_kernel(x, gamma=0.1) @ y.numpy(), atol=1e-10)


def test_warm_starts_reach_the_same_solutions(device):
    x, y = overlapping(2500)
    path = list(KernelSVM().path(x.to(device).float(), y, [0.05, 0.3], [1, 2, 8, 4]))
    assert [(model.gamma, model.C) for model in path[3:5]] == [(0.05, 4), (0.3, 1)]
    for model in path[1:6]:
        assert_matches_libsvm(model, x, y)


def test_svm_copes_with_repeated_rows_far_from_the_origin(device, backend):
    x, y = overlapping(150)
    x, y = torch.cat([x, x, x[:20]]) + 1000, torch.cat([y, y, -y[:20]])
    assert_matches_libsvm(KernelSVM(2.0, 0.1, backend=backend).fit(x.float().to(device), y), x, y)


@pytest.mark.parametrize(
    ("x", "y", "message"),
    [
        ([[0.0], [1.0], [2.0]], [0, 1, 2], r"exactly two labels.*\[0, 1, 2\]"),
        ([[0.0], [1.0]], [1, 1], "exactly two labels"),
        ([[0.0], [1.0]], [1, torch.nan], "no NaN"),
        ([["a"], ["b"]], [0, 1], "table of numbers"),
        ([[0.0], [torch.nan]], [-1, 1], r"x\[1, 0\] is NaN"),
        ([0.0, 1.0], [-1, 1], "shape"),
    ],
)
def test_svm_refuses_bad_data(x, y, message):
    with pytest.raises(InputError, match=message):
        KernelSVM().fit(x, y)


@pytest.mark.parametrize("cost", [1e3, 1e4, 1e5])
def test_a_large_cost_in_float32_agrees_with_libsvm(cost, device):
    (x, y), unseen = overlapping(250, features=3), overlapping(2000, features=3, seed=1).x.float()
    oracle = SVC(C=cost, gamma=0.05).fit(x.float(), y)
    model = KernelSVM(cost, 0.05).fit(x.float().to(device), y)
    assert model.decision_function(unseen.to(device)).dtype == torch.float32
    assert model.score(unseen.to(device), oracle.predict(unseen)) >= 0.99
    # LIBSVM rounds its kernel rows to float32, so float64 is the stricter judge.
    exact = KernelSVM(cost, 0.05).fit(x.float().double(), y)
    assert model.score(unseen.to(device), exact.predict(unseen)) >= 0.998


def test_the_default_search_stays_in_float32_which_is_far_faster():
    x, y = overlapping(250, features=3)
    *_, last = KernelSVM().path(x.float(), y, [0.05], SvmSearch().costs)
    assert last.solution.weights.norm() > svm._FLOAT32_NORM
    assert last.solution.weights.dtype == torch.float32


@pytest.mark.parametrize("labels", [[0, 1], [7, 3], [False, True], ["genuine", "forged"]])
def test_svm_takes_arrays_and_any_two_labels(labels):
    x, signs = overlapping(200)
    x, y = x.numpy()[::-1], np.array(labels)[(signs.flip(0) > 0).int()]
    x.flags.writeable = False
    model, oracle = KernelSVM(gamma=0.05).fit(x, y), SVC(gamma=0.05).fit(x, y)
    assert isinstance(model.decision_function(x), np.ndarray)
    np.testing.assert_allclose(model.decision_function(x), oracle.decision_function(x), atol=0.01)
    assert model.classes_.tolist() == sorted(labels)
    assert model.predict(x).tolist() == oracle.predict(x).tolist()
    assert model.predict(torch.tensor(x.copy())).tolist() == oracle.predict(x).tolist()


@pytest.mark.parametrize("scoring", [None, "roc_auc"])
def test_svm_works_in_a_pipeline_in_a_grid_search(scoring):
    x, signs = overlapping(150)
    y = np.where(signs > 0, "genuine", "forged")

    def search(machine):
        pipeline = Pipeline([("scale", StandardScaler()), ("svm", machine)])
        grid = {"svm__C": np.array([1, 10]), "svm__gamma": [0.01, 0.3]}
        return GridSearchCV(pipeline, grid, scoring=scoring, cv=3).fit(x.numpy(), y)

    ours, theirs = search(KernelSVM()), search(SVC())
    means = (each.cv_results_["mean_test_score"] for each in (ours, theirs))
    np.testing.assert_allclose(*means, atol=0.01)
    assert ours.predict(x.numpy()).tolist() == theirs.predict(x.numpy()).tolist()


def test_a_clone_has_the_settings_and_no_solution_and_new_settings_wait_for_fit():
    x, y = overlapping(50)
    model = KernelSVM(3.0, 0.1).fit(x, y)
    assert (clone(model), clone(model).solution) == (model, None)
    before = model.decision_function(x)
    assert torch.equal(model.set_params(gamma=5.0).decision_function(x), before)
    with pytest.raises(InputError, match="one of C, gamma"):
        model.set_params(kernel="linear")


def test_svm_refuses_to_score_unfitted_or_at_another_width():
    with pytest.raises(InputError, match="call fit first"):
        KernelSVM().decision_function(torch.zeros(1, 8))
    with pytest.raises(InputError, match="8 features"):
        KernelSVM().fit(*overlapping(30)).decision_function(torch.zeros(1, 7))


def test_auc_matches_scikit_learn_with_ties(device):
    x, y = overlapping(400)
    scores = x[:, 0].round()
    assert auc(scores.to(device), y.to(device)).item() == pytest.approx(roc_auc_score(y, scores))


def test_stumps_are_gentle_adaboost(device, backend):
    x, y = overlapping(200)
    x = (4 * x).round()
    learner = BoostedStumps(rounds=12, backend=backend)
    data = on(device, Labelled(x, y))
    steps = list(learner.learn(data, data))
    total = np.zeros(len(y))
    for step in steps[: len(learner.stumps.feature)]:
        weights = np.exp(-y.numpy() * total) * compute_sample_weight("balanced", y)
        total += DecisionTreeRegressor(max_depth=1).fit(x, y, weights).predict(x)
        assert step.auc == pytest.approx(roc_auc_score(y, total))
    assert len(learner.stumps.feature) > 8
    np.testing.assert_allclose(learner.decision_function(data.x).cpu(), total, atol=1e-9)


@pytest.mark.parametrize("apart", [0.3, 2.0, 20.0])
def test_kept_histograms_find_the_same_stumps_as_the_plain_form(apart):
    """Classes far apart drive the weights to extremes, and mirrored features tie exactly."""
    x = torch.randn(600, 7, generator=torch.Generator().manual_seed(0))
    x[:100] += apart
    x = torch.cat([x, x[:, :2].round(), -x[:, :2].round()], 1)
    learners = [BoostedStumps(rounds=200, backend=backend) for backend in ("auto", "torch")]
    for learner in learners:
        list(learner.learn(Labelled.of(x[:100], x[100:]), None))
    torch.testing.assert_close(*(learner.stumps for learner in learners), rtol=0, atol=0)


def test_stumps_stop_after_their_patience():
    learner = BoostedStumps(patience=7)
    steps = list(learner.learn(overlapping(100), overlapping(100, seed=1)))
    assert len(steps) == len(learner.stumps.feature) + 7


@pytest.fixture(params=["svm", "stumps"])
def learner(request):
    return SvmSearch(costs=(1, 8, 64)) if request.param == "svm" else BoostedStumps(rounds=150)


def test_a_learner_keeps_its_best_step(learner, device):
    validation = on(device, overlapping(300, seed=1))
    steps = list(learner.learn(on(device, overlapping(400)), validation))
    kept = auc(learner.decision_function(validation.x), validation.y).item()
    assert kept == pytest.approx(max(step.auc for step in steps))
    assert kept > max(0.85, min(step.auc for step in steps))


def test_a_learner_ignores_a_feature_that_was_all_but_constant(learner, device):
    train, validation = on(device, overlapping(400)), on(device, overlapping(300, seed=1))
    train.x[:, 0] = 0
    train.x[(train.y < 0).nonzero()[:12, 0], 0] = 0.01
    list(learner.learn(train, validation))
    changed = validation.x.clone()
    changed[:, 0] = 0
    assert torch.equal(learner.decision_function(validation.x), learner.decision_function(changed))


def test_leaving_poor_candidates_rough_changes_no_choice():
    data = overlapping(600), overlapping(600, seed=1)
    quick, thorough = SvmSearch(gamma_factors=(1,)), SvmSearch(gamma_factors=(1,), margin=1)
    rough, exact = ([step.auc for step in search.learn(*data)] for search in (quick, thorough))
    assert rough != exact
    assert rough == pytest.approx(exact, abs=0.002)
    assert torch.equal(*(search.weights()["numbers"][:2] for search in (quick, thorough)))
    torch.testing.assert_close(
        *(s.decision_function(data[1].x) for s in (quick, thorough)), atol=0.01, rtol=0
    )


def test_logistic_regression_matches_scikit_learn(device):
    x, y = overlapping(300)
    x, y = x[:260].double(), y[:260]
    learner = Logistic(ridge=0.01, power=1)
    list(learner.learn(Labelled(x.to(device), y.to(device)), None))
    scaled = (x - x.mean(0)) / x.std(0)
    oracle = LogisticRegression(C=1 / (0.01 * len(x)), class_weight="balanced", tol=1e-10)
    expected = torch.tensor(oracle.fit(scaled, y).decision_function(scaled))
    found = learner.decision_function(x.to(device)).cpu()
    torch.testing.assert_close(found, expected, atol=1e-3, rtol=0)


def test_gaussians_of_one_and_two_classes():
    data = Labelled.of(torch.tensor([[1.0], [3.0]]), torch.tensor([[7.0], [9.0]]))
    expected = {
        "excess": (OneClass(), [2, 0, -3]),
        "either way": (OneClass(two_sided=True), [-2, 0, -3]),
        "ratio": (Gaussian(), [30, 18, 0]),
    }
    for learner, scores in expected.values():
        list(learner.learn(data, None))
        assert learner.decision_function(torch.tensor([[0.0], [2], [5]])).tolist() == scores


def test_stumps_without_reuse_take_each_feature_once():
    x = torch.rand(40, 6, generator=torch.Generator().manual_seed(0))
    x[:5, 4] += 2
    learner = BoostedStumps(rounds=10, reuse=False)
    list(learner.learn(Labelled.of(x[:5], x[5:]), None))
    assert learner.stumps.feature[0] == 4
    assert sorted(learner.stumps.feature.tolist()) == list(range(6))


def test_a_feature_that_only_a_few_positives_have_is_kept():
    x = torch.zeros(210, 2)
    x[:10, 1] = 1
    data, learner = Labelled.of(x[:10], x[10:]), Logistic()
    list(learner.learn(data, None))
    assert auc(learner.decision_function(x), data.y) == 1
