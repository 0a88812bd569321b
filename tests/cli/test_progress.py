"""Long commands show that they are at work, and end soon after Ctrl-C or SIGTERM."""

import json
import signal
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from rdv_torch.cli import app, progress
from rdv_torch.data import write_collection
from rdv_torch.experiment import terminal
from tests.support import rdv

#: A command that writes a file. With an argument above 0, another thread of it writes one too.
SLOW_COMMAND = """
import sys, threading, time
from pathlib import Path
from rdv_torch.cli import app, main
from rdv_torch.storage import replacing

def write_another(seconds, has_begun):
    with replacing(Path("another")) as draft:
        draft.write_text("half")
        has_begun.set()
        time.sleep(seconds)

@app.command()
def slow(seconds: int):
    if seconds:
        has_begun = threading.Event()
        threading.Thread(target=write_another, args=(seconds, has_begun)).start()
        has_begun.wait()
    with replacing(Path("result")) as draft:
        draft.write_text("half")
        print("started", flush=True)
        time.sleep(600)

main()
"""


@pytest.mark.parametrize("other_thread", [0, 600])
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_a_command_and_leaves_no_half_file(number, other_thread, tmp_path):
    command = [sys.executable, "-c", SLOW_COMMAND, "slow", str(other_thread)]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE) as process:
        try:
            assert process.stdout.readline().strip() == b"started"
            process.send_signal(number)
            assert process.wait(60) == 128 + number
        finally:
            process.kill()
    assert not list(tmp_path.iterdir())


def test_a_terminal_gets_a_bar_and_the_answer_stays_apart(capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    with progress.Progress("Reading") as shown:
        print(*shown.over("Verifying", "abc"))
    answer, bar = capsys.readouterr()
    assert answer == "a b c\n"
    assert "Verifying" in bar
    assert "3 of 3" in bar


def test_a_log_gets_lines_only_while_there_is_more_to_do(capsys, monkeypatch):
    list(progress.Progress("").over("Quick", "abc"))
    monkeypatch.setattr(progress, "_SECONDS_BETWEEN_LINES", -1)
    list(progress.Progress("").over("Slow", "abc"))
    assert capsys.readouterr().err.splitlines() == ["Slow: 1 of 3", "Slow: 2 of 3"]


@pytest.mark.parametrize(
    "command",
    [("find",), ("verify", "--references", "alice/1.png"), ("enroll", "--gallery", "g", "alice")],
    ids=lambda command: command[0],
)
def test_commands_count_their_files(command, samples, monkeypatch):
    steps = []
    monkeypatch.setattr(progress.Progress, "advance", lambda _: steps.append(1))
    name, *options = command
    files = ["alice/2.png", "alice/3.png"]
    rdv(name, *(files + options if name == "verify" else options + files))
    assert len(steps) == 2


@pytest.mark.parametrize(
    ("command", "line"),
    [
        ("fit own -o model", "Fitting: calibrating with 1 reference, writer 2 of 2"),
        ("evaluate own --references 1", "Judging: writer 2 of 2"),
    ],
    ids=["fit", "evaluate"],
)
def test_fitting_and_evaluating_count_their_writers_in_a_log(command, line, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(terminal, "_LONGEST_SILENCE", 0)
    write_collection(tmp_path / "own", writers=2, genuine=3, forged=1)
    result = CliRunner().invoke(app, [*command.split(), "--json"], catch_exceptions=False)
    assert line in result.stderr.splitlines()
    assert "model" in json.loads(result.stdout)
