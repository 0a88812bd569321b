from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy.optimize import brentq
from sklearn.metrics import roc_curve

from rdv_torch.data import Dataset, Writer
from rdv_torch.errors import DatasetError, InputError
from rdv_torch.imaging import Sample
from rdv_torch.protocol import (
    CrossDataset,
    Identification,
    TwoFold,
    evaluate_fold,
    held_out_thresholds,
    summarise,
)
from rdv_torch.protocol.evaluation import Kind
from rdv_torch.protocol.rates import best_rates, curve
from rdv_torch.systems import PairSampler


def paper_dataset(writers, genuine, forged):
    """Samples with no pixels, named ``writer/kind/number``."""

    def samples(writer, kind, count):
        return tuple(Sample(*[f"{writer}/{kind}/{n}"] * 2, None) for n in range(count))

    people = [
        Writer(str(w), samples(w, "g", genuine), samples(w, "f", forged)) for w in range(writers)
    ]
    return Dataset("names", None, tuple(people))


class ByName:
    """Scores are unit normals around 2 for genuine, 0 for forged and −9 for other writers."""

    def __init__(self, shifted=()):
        self.shifted = shifted

    def enroll(self, references):
        return references

    def score(self, templates, questioned):
        return torch.tensor([[self.one(t, q) for q in questioned] for t in templates])

    def one(self, references, question):
        if question in references:
            return torch.nan
        writer, kind, number = question.name.split("/")
        if not references[0].name.startswith(f"{writer}/"):
            return -9.0
        noise = np.random.default_rng([int(writer), ord(kind), int(number)]).normal()
        return noise + 2 * (kind == "g") + 50 * (writer in self.shifted)


@pytest.mark.parametrize("decimals", [0, 1, 9])
def test_rates_match_scikit_learns_roc(decimals):
    random = np.random.default_rng(decimals)
    genuine, forged = (
        random.normal(1, 1, 70).round(decimals),
        random.normal(0, 1, 90).round(decimals),
    )
    far, accepted, _ = roc_curve([1] * 70 + [0] * 90, [*genuine, *forged], drop_intermediate=False)
    found = curve(genuine, forged)
    np.testing.assert_allclose([found.far[::-1], 1 - found.frr[::-1]], [far, accepted], atol=1e-12)
    assert best_rates(genuine, forged) == pytest.approx(((far + 1 - accepted).min() / 2, found.eer))
    assert found.eer == pytest.approx(brentq(lambda x: 1 - x - np.interp(x, far, accepted), 0, 1))


def test_rates_at_the_extremes():
    low, high = np.array([0.0, 1.0]), np.array([3.0, 9.0])
    assert (curve(high, low).eer, curve(high, low).eer_threshold) == (0, 2)
    assert best_rates(low, high) == (0.5, 1)
    assert curve(np.ones(3), np.ones(5)).eer == 0.5


def test_no_writer_or_image_is_on_two_sides():
    data = paper_dataset(11, 24, 30)
    folds = TwoFold().folds(data, data)
    assert len({frozenset(w.name for w in fold.test) for fold in folds}) == 10
    for fold in folds:
        files = [name for side in fold.summary().values() for w in side.values() for name in w]
        assert len(files) == len(set(files)) == 11 * 54
        assert not {w.name for w in fold.train} & {w.name for w in fold.test}
    assert folds == TwoFold().folds(data, data) != TwoFold(seed=1).folds(data, data)


@pytest.mark.parametrize(
    ("size", "positives"),
    [((55, 24, 24), (3808, 588)), ((75, 15, 15), (1710, 380)), ((300, 24, 30), (20400, 3150))],
    ids=["cedar", "mcyt", "gpds"],
)
def test_pair_counts_follow_table_2(size, positives):
    data = paper_dataset(*size)
    fold = TwoFold().folds(data, data)[0]
    for writers, count in zip((fold.train, fold.validation), positives, strict=True):
        assert PairSampler()(writers).label.tolist() == [1] * count + [-1] * count


@pytest.mark.parametrize("percent", [0, 25, 100])
def test_pairs_are_what_their_labels_say(percent):
    pairs = PairSampler(random_forgeries=percent)(paper_dataset(5, 9, 9).writers)
    names = [sample.name.split("/") for sample in pairs.samples]
    rows = list(zip(*(column.tolist() for column in pairs[1:]), strict=True))
    kinds = [(names[r][1], names[r][0] == names[q][0], names[q][1], y) for r, q, y in rows]
    assert len(set(rows)) == 360
    assert kinds.count(("g", True, "g", 1)) == 180
    assert kinds.count(("g", False, "g", -1)) == 1.8 * percent
    assert kinds.count(("g", True, "f", -1)) == 180 - 1.8 * percent


def test_the_cap_keeps_the_classes_equal():
    assert (
        PairSampler(max_pairs=50)(paper_dataset(5, 9, 9).writers).label.tolist()
        == [1] * 25 + [-1] * 25
    )


def evaluated(data, protocol, system=None):
    return [evaluate_fold(system or ByName(), f, protocol) for f in protocol.folds(data, data)]


def test_known_scores_give_known_rates():
    folds = evaluated(paper_dataset(40, 24, 30), TwoFold(repeats=1, draws=2))
    summary = summarise(folds)
    assert summary["questions"] == {"genuine": 80 * 14, "skilled": 80 * 30, "random": 80 * 10}
    assert (folds[0].trials[0].kinds == Kind.REFERENCE).sum(1).tolist() == [10, 10]
    rates = summary["metrics"]
    for name in ("eer_user", "eer_global", "far", "frr"):
        assert rates[name] == pytest.approx(15.9, abs=3.5)  # Φ(−1)
    assert rates["min_hter_user"] < rates["eer_user"]
    assert rates["far_random"] == rates["eer_random"] == 0
    for name, (low, high) in summary["intervals"].items():
        assert low <= rates[name] <= high < low + 8
    assert np.ptp(summary["intervals"]["eer_global"]) > 2


class ByWriter(ByName):
    """Whatever the question, writer 0 scores 0, writer 1 scores −1, and so on."""

    def one(self, references, question):
        return -float(references[0].name.partition("/")[0])


def test_identification_counts_the_rank_of_the_own_writer():
    data, protocol = paper_dataset(10, 8, 2), Identification(threshold=-0.5, draws=1)
    (fold,) = protocol.folds(data, data, learns=False)
    rates = summarise([evaluate_fold(ByWriter(), fold, protocol)])["metrics"]
    assert [rates[name] for name in ("top1", "top5", "strangers_named")] == [10, 50, 90]


def test_test_writers_do_not_move_the_threshold():
    data, protocol = paper_dataset(8, 24, 30), TwoFold(repeats=1, draws=2)
    fold = protocol.folds(data, data)[0]
    shifted = evaluate_fold(ByName([w.name for w in fold.test]), fold, protocol)
    assert shifted.thresholds == evaluate_fold(ByName(), fold, protocol).thresholds
    assert summarise([shifted])["metrics"]["far"] == 100


def test_100rf_shows_no_skilled_forgery_to_the_system_or_the_threshold():
    data, protocol = paper_dataset(8, 24, 30), TwoFold(repeats=1, draws=2, random_forgeries=100)
    fold = protocol.folds(data, data)[0]
    assert not any(writer.forged for writer in [*fold.train, *fold.validation])
    assert evaluate_fold(ByName(), fold, protocol).thresholds[0] < -3


def test_without_forgeries_only_random_forgery_rates_exist():
    summary = summarise(
        evaluated(paper_dataset(4, 12, 0), TwoFold(repeats=1, random_forgeries=100))
    )
    assert list(summary["metrics"]) == ["frr", "far_random", "eer_random"]


def test_a_nan_score_stops_the_run():
    system = ByName()
    system.one = lambda *_: torch.nan
    with pytest.raises(InputError, match="not finite"):
        evaluated(paper_dataset(4, 12, 3), TwoFold(), system)


def test_too_few_writers_and_shared_images_are_refused(dataset):
    with pytest.raises(DatasetError, match=r"0 writers with more than 10.*fewer references"):
        TwoFold().folds(TwoFold().usable(dataset), dataset)
    with pytest.raises(DatasetError, match="share 112 images"):
        CrossDataset().folds(dataset, replace(dataset, name="the same by another name"))


class Memorising(ByName):
    """It knows the forgers that it has learned from, and takes a few strangers for the writer."""

    learns = True

    def learn(self, fold):
        self.known = {writer.name for writer in fold.train}

    def one(self, references, question):
        writer, kind, number = question.name.split("/")
        if not references[0].name.startswith(f"{writer}/"):
            return 1.5 + int(writer) / 100 if number in ("0", "1") else -9.0
        return super().one(references, question) - 3 * (kind == "f" and writer in self.known)


def held_out_summary(writers, **settings):
    data, system = paper_dataset(writers, 24, 30), Memorising()
    protocol = TwoFold(repeats=1, draws=2, **settings)
    fold = protocol.folds(data, data)[0]
    thresholds = held_out_thresholds(system, fold, protocol, system.learn)
    system.learn(fold)
    return summarise([evaluate_fold(system, fold, protocol, thresholds)])


def held_out_rates(writers, **settings):
    return held_out_summary(writers, **settings)["metrics"]


def test_the_threshold_comes_from_writers_that_were_not_learned():
    assert held_out_rates(60, threshold_parts=1, max_far_random=100)["far"] > 50
    held_out = held_out_rates(60, max_far_random=100)
    assert held_out["far"] == pytest.approx(15.9, abs=4)  # Φ(−1)
    assert held_out["far_random"] > 5


def test_the_threshold_holds_other_writers_out():
    assert held_out_rates(60)["far_random"] <= 2


def test_the_threshold_rejects_at_least_the_asked_share_of_genuine_signatures():
    assert held_out_rates(60, max_far_random=100, min_frr=50)["frr"] == pytest.approx(50, abs=6)


def test_too_few_writers_to_hold_out_are_reported(caplog):
    assert held_out_rates(6) == held_out_rates(6, threshold_parts=1)
    assert caplog.text.count("3 writers make no 2 parts") == 1


@pytest.mark.parametrize(("writers", "origin"), [(6, "learned"), (8, "held_out")])
def test_the_results_say_where_the_threshold_comes_from(writers, origin):
    assert held_out_summary(writers)["by_fold"][0]["threshold_from"] == origin


def test_each_part_is_tested_once_and_never_learned():
    data = paper_dataset(22, 24, 30)
    fold = TwoFold().folds(data, data)[0]
    parts = fold.parts(3)
    tested = [writer.name for part in parts for writer in part.test]
    assert sorted(tested) == sorted(writer.name for writer in fold.train)
    for part in parts:
        assert sorted(w.name for w in [*part.train, *part.test]) == sorted(tested)
