"""``python -m benchmarks.names``: the CPU time of a search among many writers' names."""

import json
import time
from collections.abc import Callable
from pathlib import Path
from random import Random
from statistics import median
from tempfile import TemporaryDirectory

import typer

from rdv_torch import Gallery
from rdv_torch.gallery import tables
from tests.support import noise

_SYLLABLES = "an be ca dé el fo ga hü in jo ka li ma nø or pe ra sa ti ul va wi ya zo ñe son ber"
_FIRST_NAMES, _SURNAMES, _QUESTIONS, _LISTED = 300, 20_000, 50, 50


def invented_names(count: int) -> list[str]:
    """As among real people, a few first names and surnames are common and most are rare."""
    random = Random(0)

    def drawn(kinds: int, syllables: int) -> list[str]:
        words = ["".join(random.choices(_SYLLABLES.split(), k=syllables)) for _ in range(kinds)]
        return random.choices(words, [1 / rank for rank in range(5, kinds + 5)], k=3 * count)

    pairs = zip(drawn(_FIRST_NAMES, 3), drawn(_SURNAMES, 4), strict=True)
    return list(dict.fromkeys(f"{first} {last}".title() for first, last in pairs))[:count]


def main(writers: int = 100_000) -> None:
    names = invented_names(writers)
    asked = Random(1).sample(names, _QUESTIONS)
    with TemporaryDirectory() as folder, Gallery(Path(folder, "g.db"), create=True) as gallery:
        rows = [{"id": number, "name": name} for number, name in enumerate(names, 1)]
        gallery.database.insert(tables.writers, rows)
        gallery.add("A newcomer", [noise(9)])
        containing, resembling = gallery.directory.containing, gallery.directory.resembling

        def after_a_change(name: str) -> float:
            gallery.add(f"{name} junior", [noise(9)])
            return _milliseconds(containing, name)

        times = {
            "the first search": [_milliseconds(containing, asked[0])],
            "one letter": [_milliseconds(containing, name[1]) for name in asked],
            "four letters": [_milliseconds(containing, name[-5:-1]) for name in asked],
            "a whole name": [_milliseconds(containing, name) for name in asked],
            "a whole name, after an enrolment": [*map(after_a_change, asked)],
            "names like a mistyped one": [_milliseconds(resembling, _mistyped(n)) for n in asked],
        }
        found = sum(name in resembling(_mistyped(name), _LISTED) for name in asked)
    figures = {
        key: {"median, ms": median(own), "longest, ms": max(own)} for key, own in times.items()
    }
    counts = {"writers": len(names), "mistyped names found": f"{found} of {_QUESTIONS}"}
    print(json.dumps(counts | figures, indent=1))


def _mistyped(name: str) -> str:
    """Without one of its letters."""
    lost = Random(name).randrange(len(name))
    return name[:lost] + name[lost + 1 :]


def _milliseconds(search: Callable[[str, int], list[str]], text: str) -> float:
    start = time.process_time()
    search(text, _LISTED)
    return round(1000 * (time.process_time() - start), 1)


if __name__ == "__main__":
    typer.run(main)
