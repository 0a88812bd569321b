"""The strokes that a web signature pad sends."""

import json

import numpy as np
import pytest

from rdv_torch import ImageError
from rdv_torch.data import Folder
from rdv_torch.documents import pads
from rdv_torch.documents.decoding import decode, page_count
from rdv_torch.documents.files import read
from rdv_torch.imaging import Sample
from rdv_torch.synthesis.handwriting import invent_writer, spline
from rdv_torch.verification.folders import references_in


def strokes(seed, writer=1):
    """An invented writer's, whose pressure swells and fades along each stroke."""
    random = np.random.default_rng(seed)
    hand = invent_writer(np.random.default_rng(writer))
    paths = (spline(each + random.normal(0, 4, each.shape), steps=4) for each in hand.strokes)
    return [
        {
            "penColor": "black",
            "points": [
                {"x": x, "y": y, "time": 1.7e12 + 16 * k, "pressure": 0.5 + 0.3 * np.sin(k / 5)}
                for k, (x, y) in enumerate(path.tolist())
            ],
        }
        for path in paths
    ]


def drawn(given):
    name, content = read(given)
    return decode(content, name)


def test_a_list_its_text_its_bytes_and_its_file_are_one_image(tmp_path):
    text = json.dumps(strokes(0))
    (tmp_path / "pad.json").write_text(json.dumps(strokes(0), indent=2), encoding="utf-8-sig")
    bare = [stroke["points"] for stroke in strokes(0)]
    for given in (text, text.encode(), tmp_path / "pad.json", bare):
        np.testing.assert_array_equal(drawn(given), drawn(strokes(0)))
    np.testing.assert_array_equal(Sample.from_file(text).load(), drawn(text))
    assert (read(text).name, page_count(text.encode(), "pad")) == ("image", 1)


def line(pressures, times):
    points = [
        {"x": 10 * k, "y": 0, "pressure": p, "time": t}
        for k, (p, t) in enumerate(zip(pressures, times, strict=True))
    ]
    darkness = 255 - drawn([{"points": points}]).astype(int)
    return darkness[:, pads.MARGIN + 100], darkness[:, -pads.MARGIN - 100]


def test_pressure_shows_as_darkness_and_speed_as_width():
    light, heavy = line(np.linspace(0.2, 0.9, 20), range(0, 200, 10))
    assert heavy.max() > light.max() + 80
    fast, slow = line([0.5] * 20, np.arange(20.0) ** 2)
    assert slow.max() > fast.max() + 80
    assert slow.sum() / slow.max() > 1.3 * fast.sum() / fast.max()


def test_the_size_of_the_pad_changes_nothing():
    larger = [[p | {"x": 4 * p["x"], "y": 4 * p["y"]} for p in s["points"]] for s in strokes(0)]
    np.testing.assert_array_equal(drawn(larger), drawn(strokes(0)))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("[]", "needs 1 to"),
        ('[{"points": []}]', "needs 1 to"),
        ('[{"points": [{"x": 1, "y": 2}', "is damaged"),
        ('[{"points": [{"x": 1}]}]', "is damaged"),
        ('[{"points": [{"x": NaN, "y": 2}]}]', "is damaged"),
        ('[{"points": [{"x": "left", "y": 2}]}]', "is damaged"),
        ('[{"points": [], "compositeOperation": "destination-out"}]', "eraser"),
        (json.dumps([[{"x": k % 2, "y": 0} for k in range(999)]]), "far more strokes"),
    ],
    ids=range(8),
)
def test_bad_strokes_are_refused_with_their_cause(content, cause):
    with pytest.raises(ImageError, match=cause):
        drawn(content.encode())


def test_the_verifier_takes_strokes_as_references_and_as_the_question(verifier):
    references = [strokes(seed) for seed in range(5)]
    enrolment = verifier.enroll(references)
    assert len(enrolment.signatures) == 5
    assert len(verifier.enroll(strokes(0)).signatures) == 1
    assert verifier.verify(strokes(5), enrolment).accepted
    assert verifier.verify(strokes(5, writer=2), enrolment).decision == "reject"
    assert verifier.verify(strokes(2), enrolment).copy


def test_a_folder_stands_for_its_strokes_and_not_for_other_json(tmp_path):
    (tmp_path / "ann").mkdir()
    (tmp_path / "ann/1.json").write_text(json.dumps(strokes(0)))
    assert [entry.path for entry in Folder(str(tmp_path)).find().entries] == ["ann/1.json"]
    (tmp_path / "ann/notes.json").write_text('[{"account": "0042"}]')
    assert references_in(tmp_path / "ann") == [tmp_path / "ann/1.json"]
