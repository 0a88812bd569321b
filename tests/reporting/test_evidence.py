"""The examiner's report says what was measured."""

import re
from dataclasses import replace
from io import BytesIO
from typing import get_args

import numpy as np
import pytest
from PIL import Image
from PIL.ExifTags import IFD, Base

from rdv_torch import Gallery, Scan
from rdv_torch.documents.resolution import stated_dpi
from rdv_torch.imaging import Sample
from rdv_torch.reporting.evidence import Case, conclusion, pictures, render_one, variation
from rdv_torch.reporting.evidence.pictures import Tracing
from rdv_torch.reporting.reasons import REASONS
from rdv_torch.verification.authority import MandateVerdict
from rdv_torch.verification.decision import Reason, decide
from rdv_torch.verification.mandates import Mandate
from tests.support import pasted, saved, signed


def scanned(image, dpi):
    return Scan.open(saved(image, dpi=(dpi, dpi)))


def test_measures_follow_the_ink_and_size_needs_both_resolutions(verifier, alice, tmp_path):
    with Gallery(tmp_path / "g", create=True) as gallery:
        scans = [scanned(Image.fromarray(signed(index)), 200) for index in (1, 2, 3)]
        gallery.add("alice", [scan.signatures[0] for scan in scans])
        assert [each.dpi for each in gallery.references("alice")] == [pytest.approx(200, 1e-3)] * 3

    def measures(enrolment, scan):
        (form,), (signature,) = enrolment.forms, scan.signatures
        habits = variation.Habits(form, [*map(Tracing.of, form.samples)])
        found = habits.beside(signature, Sample.of(signature), Tracing.of(Sample.of(signature)))
        return {measure.name.split()[0].strip(":"): measure for measure in found}

    known, image = verifier.enroll(scans), Image.fromarray(signed(1))
    columns = np.flatnonzero(signed(1).min(0) < 180)
    same = measures(known, scanned(image.resize((880, 440)), 400))
    assert same["Width"].questioned == pytest.approx(np.ptp(columns) * 25.4 / 200, abs=0.5)

    wider = measures(known, scanned(image.resize((660, 220)), 200))
    assert wider["Proportion"].questioned / same["Proportion"].questioned == pytest.approx(
        1.5, 0.04
    )
    assert (wider["Width"].standing, same["Difference"].standing) == ("above", "below")

    shear = 1, 0.3, -33, 0, 1, 0  # the top moves to the right
    leaning = image.transform(image.size, Image.Transform.AFFINE, shear, 3, fillcolor=240)
    found = measures(known, Scan.open(leaning))
    assert 4 < found["Slant"].questioned - same["Slant"].questioned < 17
    assert "Width" not in found
    assert "Width" not in measures(alice, scans[0])


def test_only_a_credible_resolution_counts():
    image, camera = Image.new("L", (1654, 2339), 255).reduce(2), Image.Exif()
    camera.get_ifd(IFD.Exif)[Base.FocalLength] = 4.2
    files = [
        (saved(image, "JPEG", dpi=(300, 300)), 300),
        (saved(image, "TIFF", dpi=(204, 98)), 204),
        (saved(image, "PDF", resolution=100), 300),
        (saved(image, "PDF"), None),
        (saved(image, "JPEG", dpi=(96, 96)), None),
        (saved(image, "JPEG", dpi=(300, 300), exif=camera), None),
        (saved(image, "TIFF"), None),
    ]
    assert [stated_dpi(content, "scan", 1) for content, _ in files] == [dpi for _, dpi in files]


def test_an_overlay_undoes_a_shift_a_turn_and_a_change_of_size(alice):
    fixed = Tracing.of(alice.samples[0]).skeleton.points
    cos, sin = np.cos(np.radians(10)), np.sin(np.radians(10))
    moved = 1.7 * fixed @ [[cos, sin], [-sin, cos]] + (30, -20)
    linear, shift = pictures._fit(moved, fixed)
    assert moved @ linear + shift == pytest.approx(fixed, abs=0.01)


def test_the_conclusion_names_the_proposition_that_the_printed_scale_supports(verifier, alice):
    verdict, scale = verifier.verify(signed(6), alice), dict(conclusion.verbal_scale())
    expected = {
        1.5: f"{scale['10 to 100']} to proposition 1",
        -0.7: f"{scale['3 to 10']} to proposition 2",
        0.2: "supports neither",
    }

    def concluded(**measured):
        ruling = decide(replace(verdict.ruling.comparison, **measured), verdict.thresholds)
        return conclusion.conclusion(replace(verdict, ruling=ruling))

    for score, words in expected.items():
        assert words in concluded(score=score)
    assert "reproduction" in concluded(copy_of="1.png")
    assert "No conclusion is drawn from the comparison, for the reason above" in concluded(
        score=-1.5, cluttered=True
    )
    assert "not to have signed" in concluded(score=-1.5, name_match=0.1)


def words_of(report):
    """Its text, without the style sheet and the tags."""
    return " ".join(re.sub(r"<.*?>", "", report.partition("<body>")[2], flags=re.DOTALL).split())


def test_every_reason_has_a_label_of_its_own():
    assert {*REASONS} == {*get_args(Reason), "no_signature"}
    assert len({each.label for each in REASONS.values()}) == len(REASONS)


def test_places_are_numbered_signatures_and_collections_have_plain_names(verifier, alice):
    first, copy = Image.fromarray(signed(6)), Image.open(BytesIO(pasted(signed(1))))
    scan = Scan.open(saved(first, "TIFF", save_all=True, append_images=[copy]))
    words = words_of(render_one(scan, verifier.verify_all(scan, {"alice": alice}), Case()))
    assert words.startswith("Signature evidence Writer alice File image: needs review Needs review")
    assert "signature 1 on page 1 would be accepted, signature 2 on page 2 is in" in words
    assert not re.search(r"\d+,\d+,\d+,\d+|cedar|ssbi", words)


def test_references_that_are_given_as_files_head_the_report_as_references(verifier, samples):
    scan = Scan.open("genuine.png")
    verdict = verifier.verify_all(scan, {"": ["alice/1.png", "alice/2.png"]})
    words = words_of(render_one(scan, verdict, Case()))
    files = r"References alice.1\.png, alice.2\.png File genuine\.png"
    assert len(re.findall(files, words)) == 2  # the question's sheet, and the closing one
    assert "Writer of" not in words


def test_a_report_on_an_account_opens_with_the_verdict_of_the_mandate(verifier, alice):
    mandate = Mandate.from_json({"groups": {"A": ["ann", "ben"]}, "rules": [{"needs": {"A": 2}}]})
    scan = Scan.open(signed(6))
    verdict = MandateVerdict("0042", None, mandate, verifier.verify_all(scan, {"ann": alice}))
    words = words_of(render_one(scan, verdict, Case()))
    assert "image: rejected The document: rejected The mandate of account 0042 is not met" in words
    assert "Missing: 1 of A. ann: accepted" in words
