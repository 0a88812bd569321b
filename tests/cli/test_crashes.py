"""Exit code 1 means that a signature was not accepted, so no crash may end with it."""

import errno
import json
import sys
import warnings

import pytest
import typer

from rdv_torch import batch
from rdv_torch.cli import main


def exit_code(monkeypatch, error, *options):
    def crash(*arguments):
        raise error

    monkeypatch.setattr(batch, "Manifest", crash)
    monkeypatch.setattr(
        sys, "argv", ["rdv", "batch", "in", "--gallery", "g", "-o", "out", *options]
    )
    monkeypatch.setattr(sys, "excepthook", sys.excepthook)  # Typer replaces it.
    with warnings.catch_warnings(), pytest.raises(SystemExit) as ended:
        main()
    return ended.value.code


@pytest.mark.parametrize(
    "error",
    [
        EOFError("Ran out of input"),
        BrokenPipeError(errno.EPIPE, "Broken pipe"),
        typer.Abort(),
        MemoryError(),
        BaseException("a panic"),
    ],
    ids=lambda error: type(error).__name__,
)
def test_any_crash_exits_2_and_says_so(monkeypatch, capsys, error):
    assert exit_code(monkeypatch, error, "--json") == 2
    output, complaint = capsys.readouterr()
    assert "error" in json.loads(output)
    assert complaint
    assert "Aborted!" not in complaint


def test_an_interruption_keeps_its_own_code(monkeypatch):
    assert exit_code(monkeypatch, KeyboardInterrupt()) == 130
