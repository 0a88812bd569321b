"""Values as people type them, and a slip that would otherwise pass in silence."""

import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import takewhile
from pathlib import Path

from rdv_torch.errors import InputError


def parse_box(setting: str, text: str) -> list[int]:
    """Left, top, right and bottom, with commas, semicolons or spaces between them.

    >>> parse_box("crop", "10,20,300,400"), parse_box("crop", "[10; 20 300, 400]")
    ([10, 20, 300, 400], [10, 20, 300, 400])
    """
    parts = re.split(r"\s*[,;\s]\s*", text.strip().strip("[]()").strip())
    if len(parts) != 4 or not all(re.fullmatch(r"\d{1,9}", part) for part in parts):
        raise InputError(f"{setting} takes four whole numbers, LEFT,TOP,RIGHT,BOTTOM, not {text}")
    return [int(part) for part in parts]


def require_one_value(option: str, words: Sequence[str], first_question: Path) -> None:
    """Refuse a pattern after ``option``, which would give it one path and question the others."""
    words = [part for word in words for part in _split(option, word)]
    for place, word in enumerate(words[:-1]):
        if word != option:
            continue
        paths = [*map(Path, takewhile(lambda each: each[:1] != "-", words[place + 1 :]))]
        with suppress(OSError):  # A word that can be no path, such as a data URL, is no match.
            if len(paths) > 1 and _is_expansion(paths, asked_before=paths[1] != first_question):
                raise InputError(
                    f"{option} takes one folder or one file: repeat it for each, and name the "
                    "questions before it"
                )


def _split(option: str, word: str) -> list[str]:
    return word.split("=", 1) if word.startswith(f"{option}=") else [word]


def _is_expansion(paths: list[Path], asked_before: bool) -> bool:
    """A folder followed by a question is in order. Files in a row, or siblings, are not."""
    first, second = paths[:2]
    if first.is_file() and second.is_file():
        return True
    are_siblings = first.parent == second.parent and (second.is_dir() or first.parent != Path())
    if not are_siblings or not first.exists():
        return False
    visible = {path for path in first.parent.iterdir() if not path.name.startswith(".")}
    folders = {path for path in visible if path.is_dir()}
    return asked_before or (len(folders) > 1 and folders < set(paths))
