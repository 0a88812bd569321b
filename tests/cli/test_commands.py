"""``rdv verify`` and ``rdv find`` as a user runs them."""

import json
import os
import shutil
import subprocess
import sys
import weakref
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from rdv_torch import InputError, Scan
from rdv_torch.arguments import require_one_value
from tests.support import pasted, rdv, run_module, signed


def verdicts(*arguments):
    return rdv("verify", *arguments, "--references", "alice", "--json")[1]


def test_the_samples_are_judged_rightly_and_nothing_is_stored(samples, verifier):
    files = [
        "genuine.png",
        "cheque.jpg",
        "form.jpg",
        "forged.png",
        "forged_cheque.jpg",
        "stranger.png",
    ]
    code, rows = rdv("verify", *files, "--references", "alice", "--json")
    assert (code, [row["decision"] for row in rows]) == (
        1,
        ["accept"] * 3 + ["review"] + ["reject"] * 2,
    )
    assert [row["reasons"] for row in rows] == [[]] * 3 + [
        ["inconclusive"],
        ["unlike"],
        ["other_hand"],
    ]
    code, text = rdv("verify", "genuine.png", "--references", "alice")
    assert code == 0
    assert all(words in text for words in ("ACCEPTED", "skilled forger", "highest for", "page 1"))
    assert "not to have signed" in rdv("verify", "stranger.png", "--references", "alice")[1]
    verdict = verifier.verify("genuine.png", "alice")
    assert (verdict.score, bool(verdict)) == (rows[0]["score"], True)
    assert not (samples / "cache").exists()


def test_far_and_frr_move_the_thresholds(samples):
    (default,), (strict,) = verdicts("genuine.png"), verdicts("genuine.png", "--far", 1, "--frr", 1)
    assert strict["threshold"] > default["threshold"]
    assert strict["reject_threshold"] < default["reject_threshold"]
    code, (row,) = rdv("verify", "genuine.png", "--references", "alice", "--far", 0, "--json")
    assert (code, row["decision"]) == (2, "unjudged")
    assert "between 0 and 100" in row["error"]


def test_a_crop_chooses_the_field(samples):
    (whole,) = verdicts("form.jpg")
    (witness,) = verdicts("form.jpg", "--crop", "880,1200,1600,1500")
    (empty,) = verdicts("form.jpg", "--crop", "100,100,1600,900")
    assert whole["box"][2] < 880 < witness["box"][0]
    # In the crop, the box also takes in the ends of the signing line.
    (other,) = whole["others"]
    middles = [np.reshape(each["box"], (2, 2)).mean(0) for each in (other, witness)]
    assert middles[0] == pytest.approx(middles[1], abs=30)
    assert (witness["decision"], empty["reasons"], empty["score"]) == (
        "reject",
        ["no_signature"],
        None,
    )


def test_bad_files_exit_2_and_the_others_are_still_judged(samples):
    (samples / "alice/6.png").write_text("")
    (samples / "alice/Thumbs.db").write_text("")
    shutil.copy("genuine.png", "李.png")
    arguments = "verify", "gone.png", "李.png", "--references", "alice"
    ascii_console = os.environ | {"PYTHONIOENCODING": "ascii"}
    process = run_module("rdv_torch.cli", *arguments, cwd=samples, env=ascii_console)
    assert process.returncode == 2
    assert "\\u674e.png: ACCEPTED" in process.stdout
    assert "from 5 references" in process.stdout
    assert "gone.png: cannot be opened" in process.stderr
    assert "6.png: not an image" in process.stderr


def test_every_file_in_a_folder_of_questions_is_answered(samples):
    (samples / "post/genuine").mkdir(parents=True)
    for name in ("post/scan", "post/beside.png", "post/genuine/1.png"):
        shutil.copy("genuine.png", name)
    Path("post/notes.txt").write_text("Dear Sir")
    Path("post/Thumbs.db").touch()
    Path("post/genuine/ring").symlink_to("..")
    os.mkfifo("post/pipe.png")
    with Path("post/huge.png").open("wb") as file:
        file.truncate(2**33)
    answers = {row["file"]: row.get("error", row["decision"]) for row in verdicts("post")}
    expected = {"scan": "accept", "beside.png": "accept", "genuine/1.png": "accept"}
    expected |= {
        "notes.txt": "not an image",
        "genuine/ring": "ring; remove",
        "pipe.png": "is a pipe",
    }
    expected |= {"huge.png": "larger than"}
    assert len(answers) == len(expected)
    assert all(words in answers[f"post/{name}"] for name, words in expected.items())


def test_no_question_is_kept_while_later_ones_are_judged(samples, monkeypatch):
    alive, most, prepare = weakref.WeakSet(), [], Scan.__post_init__

    def counted(scan):
        prepare(scan)
        alive.add(scan.signatures[0])
        most.append(len(alive))

    monkeypatch.setattr(Scan, "__post_init__", counted)
    verdicts(*["genuine.png"] * 8, "--report", "e.html")
    assert len(most) == 5 + 8
    assert max(most) <= 5 + 3


@pytest.mark.parametrize(
    "words",
    [
        "genuine.png --references alice/1.png alice/2.png",
        "--references alice/1.png alice/2.png genuine.png",
        "genuine.png --references=alice/1.png alice/2.png",
        "genuine.png --references alice bob",
        "--references alice bob genuine.png",
        "--far 5 genuine.png --references alice bob",
    ],
)
def test_a_pattern_after_references_is_caught(samples, words):
    code, rows = rdv("verify", *words.split(), "--json")
    assert code == 2
    assert all("takes one folder or one file" in row["error"] for row in rows)


@pytest.mark.parametrize(
    "words", ["--references alice genuine.png", "--references alice bob", "x --references alice y"]
)
def test_questions_may_follow_a_folder_of_references(samples, words):
    first = next(word for word in words.split() if word not in ("--references", "alice"))
    assert require_one_value("--references", words.split(), Path(first)) is None


def test_help_and_verify_import_only_what_they_need(samples):
    script = (
        "import sys, rdv_torch.cli; assert 'torch' not in sys.modules;"
        "rdv_torch.Verifier.load().verify('cheque.jpg', 'alice/1.png');"
        "import rdv_torch.desk.commands;"
        "heavy = {'hydra', 'lightning', 'kornia', 'torchvision', 'matplotlib', 'sqlalchemy'};"
        "print(*heavy & {*sys.modules})"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "\n"


def test_the_evidence_page_is_private_self_contained_and_keeps_names_as_text(samples, verifier):
    name = shutil.copy("forged_cheque.jpg", "<b>x\x1b[2J.png")
    _, text = rdv("verify", name, "gone.png", "--references", "alice", "--report", "e.html")
    page = (samples / "e.html").read_text(encoding="utf-8")
    assert (samples / "e.html").stat().st_mode & 0o777 == 0o600
    assert "\x1b" not in text
    assert "<b>" not in page
    assert page.count('src="') == page.count('src="data:image/') == 8 + 2 * 5
    for words in (Scan.open(name).sha256, verifier.model.version, "gone.png", "highest for"):
        assert words in page


def test_the_evidence_for_a_copy_shows_the_reference_that_it_names(samples):
    Path("pasted.jpg").write_bytes(pasted(signed(4), angle=90))
    rdv("verify", "pasted.jpg", "--references", "alice", "--report", "e.html")
    assert "The reference that it copies, alice/4.png" in Path("e.html").read_text("utf-8")


def test_a_report_among_the_questions_is_not_judged(samples):
    for _ in range(2):
        assert len(verdicts("bob", "--report", "bob/e.html")) == 5


def test_a_report_replaces_an_earlier_one_and_nothing_else(samples):
    Path("index.html").write_text("<title>My site</title>")
    for name, decision in (("e.html", "accept"), ("e.html", "accept"), ("index.html", "unjudged")):
        assert verdicts("genuine.png", "--report", name)[0]["decision"] == decision
    assert Path("index.html").read_text() == "<title>My site</title>"
    code, (row,) = rdv(
        "verify", "genuine.png", "--references", "alice", "--report", "card.png/e.html", "--json"
    )
    assert (code, row["decision"]) == (2, "accept")


def test_find_lists_the_signatures_and_saves_their_ink(samples, verifier, alice):
    Image.new("L", (300, 200), 250).save("blank.png")
    code, rows = rdv("find", "card.png", "blank.png", "cheque.jpg", "-o", "ink", "--json")
    assert (code, [row["file"] for row in rows]) == (0, ["card.png"] * 3 + ["cheque.jpg"])
    assert all(row["page"] == 1 and 0 < row["confidence"] <= 1 for row in rows)
    assert verifier.verify(rows[-1]["ink"], alice).accepted
    assert "blank.png: no signature" in rdv("find", "card.png", "blank.png", "-o", "ink")[1]
    assert len(list(Path("ink").iterdir())) == 7
    assert json.dumps(rdv("find", "gone.png", "--json")) == "[2, []]"


def test_samples_go_only_into_an_empty_folder(samples):
    with pytest.raises(InputError, match="not empty"):
        rdv("samples", "alice")
