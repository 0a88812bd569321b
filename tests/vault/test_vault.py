"""A vault opens for its password and its writer, for nobody else, and loses nothing."""

import ast
import os
import stat
import sys
from functools import cache
from hashlib import sha256
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import Mock, patch

import numpy as np
import pytest
from PIL import Image

from rdv_torch import ImageError, InputError, NoSignatureError
from rdv_torch.cli import main
from rdv_torch.synthesis import documents
from rdv_torch.vault import (
    StaysLockedError,
    VaultError,
    container,
    features,
    fuzzy,
    lock,
    locking,
    recover,
    selection,
    unlock,
)
from rdv_torch.vault.features import FEATURES, measure, plain_darkness
from rdv_torch.vault.fuzzy import GENUINE, POINTS
from rdv_torch.vault.selection import FEWEST_ERRORS, MOST_ERRORS, plan
from tests.support import locked_pdf, pasted, signed

STORED = Path(__file__).parents[1] / "stored"
SECRET, PASSWORD = b"the combination is 12-34-56\n", "crème brûlée"
STORED_CODE = "MJVQ-OELV-OJI4-VR42-BRBV-7HIC-AD3W-DBAC"


@pytest.fixture(scope="module", autouse=True)
def each_password_is_stretched_once():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(container, "_stretch", cache(container._stretch))
        yield


@pytest.fixture(scope="module")
def references():
    return [signed(index) for index in range(1, 9)]


@pytest.fixture(scope="module")
def locked(references):
    return lock(SECRET, references, PASSWORD)


def measured(grey):
    return measure(plain_darkness(grey))[0]


def rechecked(vault):
    return vault[:-32] + sha256(vault[:-32]).digest()


def flipped(vault, place):
    changed = bytearray(vault)
    changed[place] ^= 1
    return bytes(changed)


def noisy_writer(noise, count=10):
    random = np.random.default_rng(0)
    habits = random.normal(size=FEATURES)
    return (habits + noise * random.normal(size=(count, FEATURES))).astype(np.float32)


@pytest.mark.parametrize("forgiven", [FEWEST_ERRORS, 25, MOST_ERRORS])
@pytest.mark.parametrize("share_of_chaff", [0, 0.5, 1])
def test_the_key_comes_back_exactly_up_to_the_errors_that_are_forgiven(forgiven, share_of_chaff):
    random = np.random.default_rng(forgiven)
    key, present = random.bytes(GENUINE - forgiven), random.permutation(POINTS) < GENUINE
    # About one draw of chaff in some hundreds lets the decoder mend one error more.
    with patch("secrets.randbelow", lambda bound: int(random.integers(bound))):
        points = fuzzy.hide(key, present)
    for errors in (forgiven, forgiven + 1, 100):
        chaff, picked = round(share_of_chaff * errors), present.copy()
        picked[random.choice(np.flatnonzero(~present), chaff, replace=False)] = True
        picked[random.choice(np.flatnonzero(present), errors - chaff, replace=False)] = False
        assert (fuzzy.reveal(points, picked, len(key)) == key) == (errors <= forgiven)


def test_the_key_is_as_long_as_the_writer_is_steady_and_the_caller_is_patient():
    steady, shaky = plan(noisy_writer(0.1)), plan(noisy_writer(0.95))
    assert steady.errors == FEWEST_ERRORS < shaky.errors
    assert steady.frr < shaky.frr <= selection.DEFAULT_FRR
    patient = plan(noisy_writer(0.95), frr=20)
    assert patient.key_length > shaky.key_length
    assert shaky.frr < patient.frr <= 20
    with pytest.raises(VaultError, match=r"too unsteady: about \d+%"):
        plan(noisy_writer(3))
    for frr in (0, 26, float("nan")):
        with pytest.raises(InputError, match="frr must be"):
            plan(noisy_writer(0.1), frr)


def test_only_steady_features_are_chosen_and_their_order_tells_no_sign():
    writer = noisy_writer(0.05)
    writer[::2, ::2] *= -1
    chosen, present = plan(writer).choice
    assert (chosen % 2 == 1).all()
    assert (np.diff(chosen) > 0).all()
    assert present.sum() == GENUINE


@pytest.mark.parametrize(
    "change",
    [
        lambda image: image,
        lambda image: image.resize((880, 440)).point(lambda tone: 100 + tone // 2),
        lambda image: image.rotate(10, Image.Resampling.BICUBIC, True, fillcolor=245),
        lambda image: image.transpose(Image.Transpose.ROTATE_90),
        lambda image: documents.form(np.asarray(image), signed(6, writer=2)),
    ],
    ids=["as it is", "larger and paler", "askew", "sideways", "on a form with a co-signer"],
)
def test_a_fresh_signature_opens_it(locked, change):
    assert unlock(locked.vault, change(Image.fromarray(signed(9))), PASSWORD) == SECRET


def test_forgeries_strangers_and_wrong_passwords_do_not(locked):
    for image in (signed(2, forged=True), signed(1, writer=2), signed(1, writer=3)):
        with pytest.raises(StaysLockedError, match="signature does not open"):
            unlock(locked.vault, image, PASSWORD)
    with pytest.raises(StaysLockedError, match="password is wrong"):
        unlock(locked.vault, signed(1), PASSWORD + " ")
    with pytest.raises(StaysLockedError, match="password is wrong"):
        recover(locked.vault, locked.recovery_code, PASSWORD + " ")


@pytest.mark.parametrize("mark", [np.s_[:0], np.s_[50, 50], np.s_[50], np.s_[:, 50]])
def test_a_page_without_a_signature_is_not_called_a_wrong_one(locked, mark):
    page = np.full((120, 300), 250, np.uint8)
    page[mark] = 0
    assert np.isfinite(measured(page)).all()
    with pytest.raises(NoSignatureError):
        unlock(locked.vault, page, PASSWORD)


def test_the_recovery_code_and_the_password_open_it_however_they_are_typed(locked):
    copied = locked.recovery_code.replace("O", "0").replace("I", "1").replace("-", " ").lower()
    assert recover(locked.vault, f" {copied}\n", "cre\u0300me bru\u0302le\u0301e") == SECRET
    with pytest.raises(StaysLockedError, match="not this vault's"):
        recover(locked.vault, STORED_CODE, PASSWORD)
    with pytest.raises(StaysLockedError, match="eight groups"):
        recover(locked.vault, locked.recovery_code[:-1], PASSWORD)
    assert locked.recovery_code not in repr(locked)


def test_two_vaults_of_one_writer_share_only_their_first_bytes(locked, references):
    other = lock(SECRET, references, PASSWORD)
    first, second = (
        {each.vault[place : place + 6] for place in range(10, len(each.vault) - 5)}
        for each in (locked, other)
    )
    assert not first & second
    assert SECRET[:6] not in first
    assert other.recovery_code != locked.recovery_code


def test_an_empty_file_comes_back_and_a_huge_one_is_refused(references, monkeypatch):
    assert unlock(lock(b"", references[:5], PASSWORD).vault, signed(1), PASSWORD) == b""
    monkeypatch.setattr(locking, "MAX_BYTES", 3)
    with pytest.raises(VaultError, match="at most 1 GiB"):
        lock(b"four", references, PASSWORD)


def test_unfit_references_and_an_empty_password_are_refused(references):
    with pytest.raises(VaultError, match=r"at least 5 .* only 4 can be used(?s:.*)counts once"):
        lock(SECRET, [*references[:4], pasted(references[0])], PASSWORD)
    with pytest.raises(VaultError, match="not of one hand"):
        lock(SECRET, [signed(1, writer) for writer in range(1, 6)], PASSWORD)
    with pytest.raises(ImageError):
        lock(SECRET, [*references[:1], b"not an image"], PASSWORD)
    with pytest.raises(InputError, match="password is empty"):
        lock(SECRET, references, "")


def test_a_stranger_and_a_blotted_signature_among_the_references_are_left_out(references):
    blotted = signed(9).copy()
    blotted[70:150, 190:250] = 0
    found = lock(SECRET, [*references[:5], signed(1, writer=2), blotted], PASSWORD)
    assert (found.references, len(found.notes)) == (5, 2)
    assert "has print or other ink across it" in found.notes[1]
    with pytest.raises(StaysLockedError):
        unlock(found.vault, signed(1, writer=2), PASSWORD)


def test_damage_anywhere_is_called_damage_and_never_a_wrong_password(locked):
    vault = locked.vault
    for place in range(len(vault)):
        for damaged in (flipped(vault, place), vault[:place]):
            with pytest.raises(VaultError, match="damaged"):
                recover(damaged, locked.recovery_code, PASSWORD)
    with pytest.raises(VaultError, match="format version 2, newer than 1; upgrade"):
        unlock(rechecked(vault[:9] + b"\2" + vault[10:]), signed(1), PASSWORD)
    with pytest.raises(VaultError, match="altered"):
        unlock(rechecked(flipped(vault, -50)), signed(1), PASSWORD)


def test_the_stored_vault_of_version_1_opens():
    vault = (STORED / "vault_1.vault").read_bytes()
    assert unlock(vault, STORED / "vault_1.png", PASSWORD) == SECRET
    assert recover(vault, STORED_CODE, PASSWORD) == SECRET
    with pytest.raises(StaysLockedError):
        unlock(vault, signed(1, writer=2), PASSWORD)


@pytest.mark.parametrize("found", [[], [np.zeros((9, 9), np.uint8)]], ids=["nothing", "no ink"])
def test_it_opens_whatever_becomes_of_the_finder_and_the_cleaning(monkeypatch, found):
    scan = SimpleNamespace(signatures=[SimpleNamespace(darkness=each.copy) for each in found])
    monkeypatch.setattr(
        locking, "Scan", Mock(side_effect=[scan if found else NoSignatureError("")] * 2)
    )
    vault = (STORED / "vault_1.vault").read_bytes()
    with Image.open(STORED / "vault_1.png") as image:
        for scan in (image, image.transpose(Image.Transpose.ROTATE_90)):
            assert unlock(vault, scan, PASSWORD) == SECRET


def test_the_features_of_version_1_never_change():
    with Image.open(STORED / "vault_1.png") as image:
        found = measured(np.asarray(image))
    np.testing.assert_allclose(found, np.load(STORED / "vault_1_features.npy"), atol=0.01)
    tree = ast.parse(Path(features.__file__).read_text(encoding="utf-8"))
    imports = [node for node in ast.walk(tree) if isinstance(node, ast.Import | ast.ImportFrom)]
    assert not any("rdv_torch" in ast.unparse(node) for node in imports)


@pytest.fixture
def run(samples, monkeypatch, capsys):
    """``rdv`` among the sample files, with ``secret.txt`` and the stored vault."""
    Path("secret.txt").write_bytes(SECRET)
    Path("old.vault").write_bytes((STORED / "vault_1.vault").read_bytes())
    monkeypatch.setenv("RDV_PASSWORD", PASSWORD)

    def run(command):
        monkeypatch.setattr(sys, "argv", ["rdv", *command.split()])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, "".join(capsys.readouterr())

    return run


def files():
    return {path: path.read_bytes() for path in Path().iterdir() if path.is_file()}


def test_the_commands_lock_unlock_and_recover(run, monkeypatch):
    status, said = run("lock secret.txt --references alice -o secret.vault")
    assert status == 0
    assert "% of genuine signatures will fail" in said
    assert run("unlock secret.vault genuine.png -o opened.txt")[0] == 0
    monkeypatch.setenv("RDV_RECOVERY_CODE", said.split("Recovery code: ")[1].split()[0])
    assert run("unlock secret.vault --recovery -o recovered.txt")[0] == 0
    assert run("unlock secret.vault genuine.png -o secret.txt")[0] == 0
    for name in ("secret.txt", "opened.txt", "recovered.txt"):
        assert Path(name).read_bytes() == SECRET
    assert os.name == "nt" or stat.S_IMODE(Path("opened.txt").stat().st_mode) == 0o600


def test_lock_opens_a_protected_pdf_among_its_references(run):
    Path("alice/1.png").unlink()
    Path("alice/1.pdf").write_bytes(locked_pdf(signed(1), "sesame"))
    command = "lock secret.txt --references alice -o secret.vault"
    status, said = run(f"{command} --pdf-password wrong")
    assert (status, "1.pdf" in said, Path("secret.vault").exists()) == (2, True, False)
    status, said = run(f"{command} --pdf-password sesame")
    assert (status, "with 5 references" in said) == (0, True)


@pytest.mark.parametrize(
    ("command", "status", "cause"),
    [
        ("unlock old.vault stranger.png -o new/out", 1, "old.vault: the signature does not open"),
        ("unlock old.vault genuine.png -o forged.png", 2, "forged.png exists already"),
        ("unlock old.vault genuine.png -o old.vault", 2, "old.vault exists already"),
        ("unlock old.vault secret.txt -o new/out", 2, "secret.txt"),
        ("unlock genuine.png old.vault -o new/out", 2, "genuine.png: this is not a vault"),
        ("unlock old.vault -o new/out", 2, "either a scan"),
        ("lock secret.txt --references alice -o secret.txt", 2, "secret.txt exists already"),
        ("lock secret.txt --references alice -o old.vault", 2, "old.vault exists already"),
        ("lock secret.txt --references alice/1.png -o new/out", 2, "at least 5"),
        ("unlock old.vault genuine.png -o secret.txt/out", 2, "out cannot be written"),
        ("lock missing.txt --references alice -o new/out", 2, "missing.txt"),
    ],
)
def test_a_command_that_fails_says_why_and_changes_no_file(run, command, status, cause):
    before = files()
    found, said = run(command)
    assert found == status
    assert cause in said
    assert files() == before
    assert not Path("new").exists()


def test_the_password_is_asked_for_and_a_wrong_one_exits_1(run, monkeypatch):
    monkeypatch.delenv("RDV_PASSWORD")
    typed = iter(["wrong", PASSWORD])
    monkeypatch.setattr("typer.prompt", lambda *_, hide_input, **__: hide_input and next(typed))
    assert run("unlock old.vault genuine.png -o out") == (
        1,
        "error: old.vault: the password is wrong\n",
    )
    assert not Path("out").exists()
    assert run("unlock old.vault genuine.png -o out")[0] == 0


def test_a_missing_extra_is_named(run, monkeypatch):
    monkeypatch.setitem(sys.modules, "reedsolo", None)
    status, said = run("unlock old.vault genuine.png -o out")
    assert status == 2
    assert "need the extra `vault`" in said


def test_a_scan_that_is_a_locked_pdf_has_a_password_of_its_own(locked):
    scan = locked_pdf(signed(1), "sesame")
    with pytest.raises(ImageError, match="needs a password"):
        unlock(locked.vault, scan, PASSWORD)
    assert unlock(locked.vault, scan, PASSWORD, pdf_password="sesame") == SECRET
