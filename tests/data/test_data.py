import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
import torch
from PIL import Image

from rdv_torch.caching import Cache
from rdv_torch.data import Benchmark, Folder, load_dataset, write_collection
from rdv_torch.data.synthetic import FILE_NAMES
from rdv_torch.errors import DatasetError
from rdv_torch.experiment.config import compose_config, source_of
from rdv_torch.imaging import Sample
from rdv_torch.storage import replacing
from rdv_torch.synthesis.handwriting import signature

CPU = torch.device("cpu")


def touch(folder, *paths):
    for path in paths:
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).touch()


def found(listing):
    return sorted((entry.writer, entry.forged) for entry in listing.entries)


def named(name, *overrides):
    return source_of(compose_config(f"data={name}", *overrides)["data"])


@pytest.mark.parametrize(
    ("layout", "writer", "genuine", "forged"),
    [
        (
            "cedar",
            "7",
            "signatures/full_org/original_7_1.png",
            "signatures/full_forg/forgeries_7_1.png",
        ),
        ("cedar", "7", "CEDAR/7/original_7_1.png", "CEDAR/7/forgeries_7_1.PNG"),
        ("bengali", "7", "Bengali/007/B-S-7-G-01.tif", "Bengali/007/B-S-007-F-01.tif"),
        (
            "hindi",
            "123",
            "BHSig260-Hindi/123/H-S-124-G-01.tif",
            "BHSig260-Hindi/123/H-S-123-F-01.tif",
        ),
        ("mcyt", "2", "0002/0002V00.BMP", "0002/0003_0002f00.bmp"),
        ("gpds", "12", "012/c-012-01.bmp", "012/cf-012-01.bmp"),
        ("gpds", "1200", "1200/c-1200-01.jpg", "1200/cf-1200-01.jpg"),
        ("utsig", "3", "Genuine/3/1.tif", "Forgery/Skilled/3/1.tif"),
        ("sigcomp", "3", "Offline Genuine/003_1.PNG", "Offline Forgeries/0119003_1.png"),
        ("folder per writer", "Zoë 李", "Zoë 李/scan 1.JPG", "Zoë 李_forg/a.png"),
        ("folder per writer", "ann", "ann/Genuine/a.png", "ann/FORGED/a.png"),
    ],
)
@pytest.mark.parametrize("nesting", ["", "my data/ünzipped/"])
def test_every_layout_is_found_among_strays(tmp_path, layout, writer, genuine, forged, nesting):
    folder, _, name = (nesting + genuine).rpartition("/")
    strays = [f"{folder}/{stray}" for stray in ("Thumbs.db", ".DS_Store", f"._{name}", "a.mat")]
    touch(tmp_path, nesting + genuine, nesting + forged, f"__MACOSX/{folder}/{name}", *strays)
    sources = [Folder(str(tmp_path))]
    if layout != "folder per writer":
        sources.append(Benchmark(layout, "its owners", root=str(tmp_path)))
    for source in sources:
        listing = source.find()
        assert (listing.layout, listing.unplaced) == (layout, [])
        assert found(listing) == [(writer, False), (writer, True)]


def test_utsigs_other_forgeries_are_left_out(tmp_path):
    touch(tmp_path, "Genuine/3/1.tif", "Forgery/Simple/3/1.tif", "Forgery/Opposite Hand/3/1.tif")
    listing = Folder(str(tmp_path)).find()
    assert (found(listing), listing.unplaced) == ([("3", False)], [])


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (
            ["a.png", "notes.txt"],
            r"fits no layout. Seen there: 1 × \.png, 1 × \.txt, such as a\.png",
        ),
        (["0002/0002v00.fpg"], "online corpus"),
        (["B/1/B-S-1-G-01.tif", "H/1/H-S-1-G-01.tif"], r"(?s)more than one.*bengali: 1.*hindi: 1"),
        (["train/ann/1.png", "test/ann/1.png"], r"(?s)more than one.*test.*train"),
        (["full_org/original_1_1.png", "ann/1.png"], r"(?s)more than one.*cedar.*folder per"),
    ],
)
def test_a_folder_with_no_layout_or_two_says_what_was_seen(tmp_path, files, message):
    touch(tmp_path, *files)
    with pytest.raises(DatasetError, match=message):
        Folder(str(tmp_path)).find()


def test_a_benchmark_is_found_below_rdv_data_beside_its_samples(tmp_path, monkeypatch):
    touch(tmp_path, "CEDAR/full_org/original_1_1.png", "cedar_sample/original_2_1.png")
    monkeypatch.setenv("RDV_DATA", str(tmp_path))
    assert found(named("cedar").find()) == [("1", False)]
    with pytest.raises(DatasetError, match=rf"c-001-01\.bmp.*{tmp_path}.*gpds\.ulpgc\.es"):
        named("gpds").find()


def test_gpds_is_its_first_300_writers_and_published_only_if_vouched_for(tmp_path):
    touch(tmp_path, *(f"{w}/{kind}-{w}-01.bmp" for w in range(1, 303) for kind in ("c", "cf")))
    settings = [f"data.root={tmp_path}", "data.size=[300,1,1]"]
    listing = named("gpds", *settings).find()
    assert {entry.writer for entry in listing.entries} == {str(w) for w in range(1, 301)}
    assert listing.published is None
    assert named("gpds", *settings, "data.is_published=true").find().published == "gpds"
    assert named("gpds", settings[0], "data.is_published=true").find().published is None
    touch(tmp_path, "SYNTHETIC.txt")
    assert named("gpds", *settings, "data.is_published=true").find().published is None


@pytest.mark.parametrize("layout", FILE_NAMES)
def test_the_generator_writes_layouts_that_load(tmp_path, layout):
    write_collection(tmp_path, writers=2, genuine=2, forged=1, layout=layout)
    dataset = load_dataset(Folder(str(tmp_path)))
    assert dataset.listing.layout.startswith(layout)
    assert dataset.listing.synthetic
    assert [(len(w.genuine), len(w.forged)) for w in dataset.writers] == [(2, 1), (2, 1)]
    np.testing.assert_array_equal(dataset.writers[1].forged[0].load(), signature(0, 2, 1, True))


def test_bad_images_duplicates_and_short_writers_are_named(collection, dataset, tmp_path):
    root = shutil.copytree(collection, tmp_path / "data")
    first = root / "writer_001"
    (first / "genuine/01.png").write_bytes(b"half a download")
    Image.new("L", (90, 90), 250).save(first / "genuine/02.png")
    Image.open(first / "genuine/03.png").convert("RGB").save(first / "forged/00.bmp")
    loaded = load_dataset(Folder(str(root))).requiring(7)
    assert [reason.split(";")[0][:12] for reason in loaded.unusable.values()] == [
        "not an image",
        "blank: no in",
    ]
    assert loaded.duplicates == {"writer_001/forged/00.bmp": "writer_001/genuine/03.png"}
    assert loaded.skipped == {"writer_001": "6 usable genuine samples; 7 are needed"}
    assert loaded.fingerprint != dataset.fingerprint
    for drop, count in ((True, 6), (False, 7)):
        assert len(load_dataset(Folder(str(root)), drop_copies=drop).writers[0].forged) == count


def test_halves_divide_the_writers(collection, dataset):
    first, second = (
        load_dataset(Folder(str(collection)), h) for h in ("first_half", "second_half")
    )
    assert first.writers + second.writers == dataset.writers
    assert len(first.writers) == 4


class TestCache:
    @pytest.fixture(autouse=True)
    def empty_cache(self, tmp_path, monkeypatch):
        monkeypatch.setenv("RDV_CACHE", str(tmp_path))
        self.computed = []

    def get(self, value, recipe="recipe", in_dataset=True):
        def compute(batch):
            self.computed.append((value, recipe))
            return [{"sum": torch.tensor(int(sample.load().sum()))} for sample in batch]

        sample = Sample.from_pixels(np.full((2, 2), value, np.uint8), "always this name")
        return Cache(recipe, CPU).get([replace(sample, in_dataset=in_dataset)], compute)[0]["sum"]

    def test_a_sample_outside_any_dataset_leaves_no_trace(self, tmp_path):
        assert self.get(1, in_dataset=False) == 4
        assert not list(tmp_path.iterdir())

    def test_is_keyed_by_content_and_recipe(self):
        assert [self.get(1), self.get(1), self.get(2), self.get(1, "other")] == [4, 4, 8, 4]
        assert self.computed == [(1, "recipe"), (2, "recipe"), (1, "other")]

    @pytest.mark.parametrize("damage", [lambda b: b"", lambda b: b[:50], lambda b: b[:-1] + b"\7"])
    def test_a_damaged_record_is_computed_again(self, tmp_path, damage):
        self.get(1)
        (file,) = tmp_path.glob("*/*/*")
        file.write_bytes(damage(file.read_bytes()))
        assert self.get(1) == 4

    def test_racing_writers_all_get_the_record(self):
        with ThreadPoolExecutor(8) as pool:
            assert list(pool.map(self.get, [3] * 32)) == [12] * 32


def test_a_failed_write_leaves_the_old_file_and_no_draft(tmp_path):
    def fail():
        with replacing(tmp_path / "file") as draft:
            draft.write_text("half")
            raise OSError("disk full")

    (tmp_path / "file").write_text("old")
    with pytest.raises(OSError, match="disk full"):
        fail()
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_benchmarks_files_sorted_by_writer_are_one_collection(tmp_path):
    touch(tmp_path, *(f"{w}/genuine/original_{w}_{n}.png" for w in (16, 42) for n in (1, 2)))
    assert {entry.writer for entry in Folder(str(tmp_path)).find().entries} == {"16", "42"}
