"""Folders of forgeries under any usual name, and links between folders."""

from itertools import permutations

import pytest

from rdv_torch.data import Folder
from rdv_torch.data.layouts import is_forgery_folder, list_files
from rdv_torch.errors import DatasetError


def touch(folder, *paths):
    for path in paths:
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).touch()


def found(folder):
    return sorted((entry.writer, entry.forged) for entry in Folder(str(folder)).find().entries)


@pytest.mark.parametrize(
    "form",
    [
        *("{}_forg", "{}_forged", "{}_FORGERY", "{}_forgeries", "{}-forg", "{} forged"),
        *("{} (Forged)", "{} - skilled forgeries", "{}_fake", "forged_{}"),
        *("{}/forged", "{}/Forgeries", "{}/forg", "{0}/{0}_forged"),
    ],
)
@pytest.mark.parametrize("genuine", ["{}", "{}/Genuine", "{}_genuine"])
def test_forgeries_are_not_more_writers(tmp_path, form, genuine):
    writers = ("ann_lee", "bo")
    for name in writers:
        touch(tmp_path, f"{genuine.format(name)}/1.avif", f"{form.format(name)}/1.jp2")
    assert found(tmp_path) == [(name, forged) for name in writers for forged in (False, True)]
    assert is_forgery_folder(form.format("bo").rpartition("/")[2])


@pytest.mark.parametrize("name", ["Laforg", "de la Forge", "Forgács", "unforged"])
def test_a_name_may_sound_like_forgery(tmp_path, name):
    touch(tmp_path, f"{name}/1.png")
    assert found(tmp_path) == [(name, False)]
    assert not is_forgery_folder(name)


def test_forgeries_of_no_one_are_named_as_unplaced(tmp_path):
    touch(tmp_path, "ann/1.png", "forgeries/1.png")
    assert found(tmp_path) == [("ann", False)]
    assert Folder(str(tmp_path)).find().unplaced == ["forgeries/1.png"]


def test_links_are_followed_but_never_back_up(tmp_path):
    touch(tmp_path, "data/ann/1.png", "elsewhere/bo/1.png")
    (tmp_path / "data/bo").symlink_to(tmp_path / "elsewhere/bo")
    (tmp_path / "data/ann/again").symlink_to(tmp_path / "data")
    (tmp_path / "data/ann/up").symlink_to(tmp_path)
    assert list_files(tmp_path / "data") == ["ann/1.png", "bo/1.png"]


def test_a_web_of_links_is_refused(tmp_path):
    touch(tmp_path, *(f"{k}/1.png" for k in range(20)))
    for here, there in permutations(range(20), 2):
        (tmp_path / f"{here}/to_{there}").symlink_to(tmp_path / str(there))
    with pytest.raises(DatasetError, match="remove the links"):
        list_files(tmp_path)
