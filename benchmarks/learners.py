"""The SVM and the stumps."""

import time
from collections.abc import Iterator
from functools import cache
from importlib.util import find_spec

import torch
from sklearn.ensemble import AdaBoostClassifier
from sklearn.svm import SVC

from benchmarks.harness import Row, Timed, best, once
from benchmarks.inputs import labelled
from benchmarks.reference import decisions
from rdv_torch.compute import map_in_threads
from rdv_torch.learners import BoostedStumps, KernelSVM, Labelled, auc

GAMMA = 1 / 55
COSTS = [2.0**power for power in range(13)]
ROUNDS = 500
_CACHE_MB = 4096


@cache
def _pairs() -> tuple[Labelled, Labelled]:
    train, validation = labelled(40_800, "serial")
    KernelSVM().fit(train.x[::100], train.y[::100]).decision_function(validation.x)  # compiles
    return train, validation


def _area(scores: object, data: Labelled) -> float:
    return float(auc(torch.as_tensor(scores), data.y))


def _fit_svc(kind: type[SVC], cost: float, train: Labelled) -> SVC:
    return kind(C=cost, gamma=GAMMA, cache_size=_CACHE_MB).fit(train.x.numpy(), train.y.numpy())


def _gap(ours: list[KernelSVM], theirs: list[SVC]) -> float:
    """The largest difference in validation AUC."""
    _, data = _pairs()
    return max(
        abs(
            _area(mine.decision_function(data.x), data)
            - _area(decisions(other, data.x.numpy()), data)
        )
        for mine, other in zip(ours, theirs, strict=False)
    )


def svm() -> Iterator[Row]:
    train, _ = _pairs()
    ours = best(lambda: KernelSVM(1.0, GAMMA).fit(*train))
    peer = once(lambda: _fit_svc(SVC, 1.0, train))
    gap = _gap([ours.result], [peer.result])
    yield Row(
        "SVM on 40,800 pairs, C = 1", ours.seconds, "scikit-learn SVC", peer.seconds, 5, gap, 1e-3
    )

    x, vectors = train.x[:8192], ours.result.solution.vectors
    out = torch.empty(len(x), len(vectors))
    scoring, product = (
        best(lambda: ours.result.decision_function(x)),
        best(lambda: torch.mm(x, vectors.T, out=out)),
    )
    exact = _by_definition(ours.result, x)
    error = float((scoring.result - exact).abs().max() / exact.abs().max())
    work = f"SVM scoring, {len(x):,} × {len(vectors):,} × 55"
    yield Row(work, scoring.seconds, "float32 matrix product", product.seconds, 0.5, error, 1e-3)


def _by_definition(model: KernelSVM, x: torch.Tensor) -> torch.Tensor:
    """The decision values by their definition, in float64."""
    _, vectors, weights, bias, *_ = model.solution
    kernel = (-model.gamma * torch.cdist(x.double(), vectors.double()).square()).exp()
    return kernel @ weights.double() + bias


def _until(deadline: float, kind: type[SVC], train: Labelled, threaded: bool) -> Timed:
    """Fit each C in turn, starting none after ``deadline`` seconds."""
    start = time.perf_counter()

    def fit(cost: float) -> SVC | None:
        return _fit_svc(kind, cost, train) if time.perf_counter() - start < deadline else None

    return once(
        lambda: [model for model in (map_in_threads if threaded else map)(fit, COSTS) if model]
    )


def svm_path() -> Iterator[Row]:
    """A peer is stopped once it has taken the target's multiple of our time."""
    train = Labelled(*(side[::2].contiguous() for side in _pairs()[0]))
    ours = once(lambda: list(KernelSVM().path(*train, [GAMMA], COSTS)))
    peers = [("scikit-learn SVC, one C a thread", SVC, 10, True)]
    if find_spec("sklearnex"):
        from sklearnex.svm import SVC as IntelSVC

        peers.append(("scikit-learn-intelex", IntelSVC, 2, False))
    for name, kind, target, threaded in peers:
        peer = _until(target * ours.seconds, kind, train, threaded)
        done, gap = len(peer.result), _gap(ours.result, peer.result)
        label = name if done == len(COSTS) else f"{name}, stopped after {done} values"
        work = "SVM on 20,400 pairs, 13 values of C"
        yield Row(work, ours.seconds, label, peer.seconds, target, gap, 1e-3, done < len(COSTS))


def stumps() -> Iterator[Row]:
    """The three boost by different losses, so they agree only in being about as accurate."""
    train, validation = labelled(20_000, "parallel")
    x, y, learner = train.x.numpy(), train.y.numpy(), BoostedStumps(ROUNDS, ROUNDS)
    list(BoostedStumps(2).learn(train, validation))  # compiles
    ours = best(lambda: list(learner.learn(train, validation)))
    work = f"{ROUNDS} stumps on 20,000 × 770"

    # AdaBoost's rounds all cost the same, and enough of them to pass the target bound the rest.
    probe = once(lambda: AdaBoostClassifier(n_estimators=2).fit(x, y))
    rounds = min(ROUNDS, 2 + int(66 * ours.seconds / probe.seconds))
    peer = once(lambda: AdaBoostClassifier(n_estimators=rounds).fit(x, y))
    shortfall = (
        _area(peer.result.decision_function(validation.x.numpy()), validation)
        - ours.result[rounds - 1].auc
    )
    name = f"scikit-learn AdaBoost, stopped after {rounds} rounds"
    yield Row(work, ours.seconds, name, peer.seconds, 30, max(0, shortfall), 0.01, rounds < ROUNDS)

    if find_spec("lightgbm"):
        from lightgbm import LGBMClassifier

        model = LGBMClassifier(
            n_estimators=ROUNDS,
            max_depth=1,
            num_leaves=2,
            learning_rate=0.5,
            force_col_wise=True,
            n_jobs=torch.get_num_threads(),
            verbose=-1,
        )
        peer = best(lambda: model.fit(x, y))
        theirs = _area(model.booster_.predict(validation.x.numpy(), raw_score=True), validation)
        shortfall = max(0, theirs - ours.result[-1].auc)
        yield Row(work, ours.seconds, "LightGBM at depth 1", peer.seconds, 2.5, shortfall, 0.01)
