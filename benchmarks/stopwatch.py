"""A process that does the verifier's work on demand, and tells how much CPU time each piece took.

It runs against two versions of the package, so it uses only the names that both have. Each line of
its input is a method of ``Work`` with its arguments, and each line of its output is the answer.
"""

import json
import sqlite3
import sys
import time
from contextlib import closing, suppress

from rdv_torch import Gallery, InputError, NoSignatureError, Registry, Verifier


class Work:
    def __init__(self) -> None:
        self.verifier = Verifier.load()

    def enroll(self, files: list[str]) -> None:
        self.enrolment = self.verifier.enroll(files)

    def verify(self, file: str) -> str:
        try:
            return self.verifier.verify(file, self.enrolment).decision
        except NoSignatureError:
            return "unsigned"

    def store(self, writers: dict[str, list[str]], total: int) -> None:
        """Enrol the ``writers``, and fill the index up to ``total`` with outlines that fit none."""
        with Gallery("gallery.db", create=True) as gallery:
            registry = Registry(gallery, self.verifier)
            for name, files in writers.items():
                with suppress(InputError):  # that writer will then be missed
                    registry.enroll(name, files)
        with closing(sqlite3.connect("gallery.db")) as database, database:
            database.executemany(
                "INSERT INTO writers (name, outline_code, outline) "
                "SELECT ?, outline_code, zeroblob(length(outline)) FROM writers LIMIT 1",
                [(f"nobody {number}",) for number in range(total - len(writers))],
            )

    def identify(self, file: str) -> str | None:
        """In a gallery of that many real people, the writers would seldom still be in memory."""
        if keypoints := sys.modules.get("rdv_torch.descriptors.keypoints"):
            keypoints.kept_keypoints.cache_clear()
        with Gallery("gallery.db") as gallery, suppress(NoSignatureError):
            return Registry(gallery, self.verifier).identify(file)[0].writer
        return None


if __name__ == "__main__":
    work = Work()
    for line in sys.stdin:
        method, *arguments = json.loads(line)
        start = time.process_time()
        result = getattr(work, method)(*arguments)
        print(json.dumps([time.process_time() - start, result]), flush=True)
