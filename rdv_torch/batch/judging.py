"""Judging every row of a manifest."""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryFile
from typing import NamedTuple

from rdv_torch import pages
from rdv_torch.batch import review, spreadsheet
from rdv_torch.batch.journal import Journal, journal_of
from rdv_torch.batch.manifest import Manifest, Request, Row
from rdv_torch.batch.outcomes import Outcome, Outcomes
from rdv_torch.desk.commands import Reply
from rdv_torch.desk.desk import Desk
from rdv_torch.desk.pool import Pool
from rdv_torch.errors import GalleryGoneError, InputError, NoSignatureError
from rdv_torch.reporting import answers, evidence
from rdv_torch.text import counted
from rdv_torch.verification.verdict import Answer

#: Each worker may be this many rows ahead, so that a long document does not keep the others idle.
_AHEAD = 16


def judge_all(
    manifest: Manifest,
    pool: Pool,
    output: Path,
    report: Path | None = None,
    advance: Callable[[], None] = lambda: None,
) -> Reply:
    """Write the decisions to ``output``, and the cases that need a person to the folder ``report``.

    A run that was stopped goes on where it was. ``advance`` is called after each row.
    """
    spreadsheet.require_replaceable(output, manifest)
    if report:
        review.prepare(report)
    with journal_of(output) as journal, TemporaryFile("w+", dir=output.parent) as spool:
        run, outcomes = _Run(pool, journal, report), Outcomes(spool)
        for outcome in run.outcomes(manifest):
            outcomes.add(outcome)
            advance()
        spreadsheet.write(output, manifest, ((each.cells, each.answer) for each in outcomes))
        if report:
            review.write_index(report, manifest, outcomes, pool.desk.verifier.model.version)

    rows, counts = outcomes.counts.total(), outcomes.counts
    lines = [f"An earlier run had judged {counted(run.resumed, 'row')}."] if run.resumed else []
    lines += [f"{counted(rows, 'row')}: {outcomes.summary()}.", f"The decisions are in {output}"]
    lines += [f"The cases to review are in {report / review.INDEX}"] if report else []
    document = {"rows": rows, **counts, "resumed": run.resumed}
    return Reply(document, lines, all_accepted=counts["accept"] == rows)


class _Case(NamedTuple):
    """A row under way. Only one that went to a worker has a future."""

    row: Row
    key: str
    answer: Answer | Future[Answer]


class _Run:
    def __init__(self, pool: Pool, journal: Journal, report: Path | None) -> None:
        self._pool, self._journal, self._report = pool, journal, report
        self.resumed = 0

    def outcomes(self, manifest: Manifest) -> Iterator[Outcome]:
        """In the manifest's order."""
        under_way: deque[_Case] = deque()
        for row in manifest.rows(self._pool.desk.gallery.writers()):
            under_way.append(self._begin(row))
            if len(under_way) > _AHEAD * self._pool.size:
                yield self._finish(under_way.popleft())
        yield from map(self._finish, under_way)

    def _begin(self, row: Row) -> _Case:
        try:
            if isinstance(row.request, InputError):
                raise row.request
            key = _key(self._pool.desk, row.request)
        except GalleryGoneError:
            raise  # No further row could be judged, and the journal keeps those that were.
        except InputError as error:
            return _Case(row, "", answers.unjudged(row.file, error))
        page = self._report / review.page_name(key) if self._report else None
        earlier = self._journal.get(key)
        if earlier and not (page and _needs_evidence(earlier) and not page.exists()):
            self.resumed += 1
            return _Case(row, key, earlier)
        return _Case(row, key, self._pool.submit(_judge_row, row.request, page))

    def _finish(self, case: _Case) -> Outcome:
        row, key, answer = case
        if isinstance(answer, Future):
            try:
                answer = answer.result()
                self._journal.put(key, answer)
            except InputError as error:  # not journalled, since the next run may fare better
                answer = answers.unjudged(row.file, error)
        page = review.page_name(key) if self._report and _needs_evidence(answer) else None
        return Outcome(row.line, row.cells, answer, page)


def _key(desk: Desk, request: Request) -> str:
    """A hash of all that a row's answer depends on. A file is known by its size and its times."""
    stamp = None
    with suppress(OSError, ValueError):  # the worker will say what is wrong with the file
        status = Path(str(request.source.file)).stat()
        stamp = status.st_size, status.st_mtime_ns, status.st_ctime_ns
    references = desk.gallery.digest(request.writer)
    parts = desk.verifier.model.version, desk.limits, references, request, stamp
    return sha256(ascii(parts).encode()).hexdigest()


def _judge_row(desk: Desk, request: Request, page: Path | None) -> Answer:
    """A worker's job. It writes the evidence to ``page`` if a person will want it."""
    parties = desk.registry.parties([request.writer])
    try:
        scan = request.source.scan()
    except NoSignatureError as error:
        return answers.unjudged(request.source.name, error)
    joint = desk.judge(scan, parties)
    answer = joint.as_json()
    if page and _needs_evidence(answer):
        # It is drawn before the file is opened, so that a kill leaves no draft behind.
        drawn = evidence.render_one(scan, joint, evidence.Case(request.writer))
        pages.write_privately(page, [drawn])
    return answer


def _needs_evidence(answer: Answer) -> bool:
    return answer["decision"] in ("review", "reject")
