import json
from dataclasses import replace

import pytest

from rdv_torch.errors import InputError
from rdv_torch.experiment.config import compose_config
from rdv_torch.experiment.run import Experiment
from rdv_torch.protocol import Split, TwoFold
from tests.support import on_folder


def numbers(writers):
    return [int(writer.name[-3:]) for writer in writers]


@pytest.mark.parametrize(
    ("chosen", "learning", "tested"),
    [
        ({"learn": 3}, [1, 2, 3], [4, 5, 6, 7, 8]),
        ({"test": 2}, [1, 2, 3, 4, 5, 6], [7, 8]),
        ({"learn": 2, "test": 3}, [1, 2], [6, 7, 8]),
        ({"learn": ["writer_007", "writer_002"]}, [2, 7], [1, 3, 4, 5, 6, 8]),
        ({"learn": 2, "test": ["writer_003", "writer_005"]}, [1, 2], [3, 5]),
    ],
)
def test_writers_are_named_by_count_or_by_list(dataset, chosen, learning, tested):
    (fold,) = Split(**chosen).folds(dataset, dataset)
    assert numbers(fold.train) == numbers(fold.validation) == learning
    assert numbers(fold.test) == tested


def test_a_count_means_the_same_people_when_one_is_left_out(dataset):
    padded = tuple(writer._replace(name=writer.name[-3:]) for writer in dataset.writers)
    data = replace(dataset, writers=padded[1:], skipped={"001": "too few samples"})
    assert numbers(Split(learn=3).folds(data, data)[0].train) == [2, 3]
    assert numbers(Split(learn=[1, 4, "005"]).folds(data, data)[0].train) == [4, 5]


@pytest.mark.parametrize(
    ("chosen", "message"),
    [
        ({}, "needs either"),
        ({"learn": 2, "file": "splits.json"}, "needs either"),
        ({"learn": 8}, "only 8 writers"),
        ({"learn": 7}, "two to test"),
        ({"learn": -1}, "at least 1"),
        ({"learn": 0.5}, "a count, or a list"),
        ({"learn": 5, "test": 4}, "such as writer_005"),
        ({"learn": ["writer_001", "ann"]}, "names ann, who is no writer"),
        ({"file": "missing.json"}, "is no splits.json"),
    ],
)
def test_a_split_that_cannot_be_is_explained(dataset, chosen, message):
    with pytest.raises(InputError, match=message):
        Split(**chosen).folds(dataset, dataset)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda fold: fold["test"].update(fold["train"]), "both learns and tests"),
        (lambda fold: fold["validation"].update(fold["train"]), "twice"),
        (lambda fold: fold["validation"].popitem(), "the same writers"),
        (lambda fold: fold["test"].update(ann=[]), "writer ann, who is not in"),
        (lambda fold: next(iter(fold["test"].values())).append("gone.png"), "names gone.png"),
        (lambda fold: next(iter(fold["test"].values())).clear(), "too few genuine"),
        (lambda fold: fold.pop("test"), "is no splits.json"),
    ],
)
def test_an_edited_splits_file_cannot_leak_or_lose_files(dataset, tmp_path, spoil, message):
    fold = TwoFold(references=4).folds(dataset, dataset)[0].summary()
    spoil(fold)
    (tmp_path / "splits.json").write_text(json.dumps({"1a": fold}))
    with pytest.raises(InputError, match=message):
        Split(references=4, file=str(tmp_path / "splits.json")).folds(dataset, dataset)


def test_a_replayed_run_gives_the_same_figures_and_is_no_transfer(collection, tmp_path):
    settings = [*on_folder(collection), "learner=gaussian"]
    first = Experiment(compose_config(*settings)).run(tmp_path / "first")
    replay = ["protocol=split", f"protocol.file={tmp_path / 'first/splits.json'}"]
    again = Experiment(compose_config(*settings, *replay)).run(tmp_path / "again")
    assert again["by_fold"] == first["by_fold"]
    assert again["labels"]["protocol"] == "split"
    assert again["name"] == "folder_0rf_gaussian_airm_common_serial_split"

    other_seed = Experiment(compose_config(*settings, *replay, "seed=1", "random_forgeries=100"))
    stored = json.loads((tmp_path / "first/splits.json").read_text())
    assert other_seed.folds[1].summary()["test"] == stored["1b"]["test"]
    assert not any(writer.forged for writer in other_seed.folds[1].train)
