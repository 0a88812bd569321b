"""A slip on the command line that would otherwise pass in silence."""

from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path

from rdv_torch.errors import InputError


def require_one_value(option: str, words: Sequence[str], first_question: Path) -> None:
    """Refuse a pattern after ``option``, which would give it one path and question the others."""
    words = [part for word in words for part in _split(option, word)]
    for place, word in enumerate(words[:-1]):
        if word != option:
            continue
        paths = [*map(Path, takewhile(lambda each: each[:1] != "-", words[place + 1 :]))]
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
