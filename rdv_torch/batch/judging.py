"""Judging every row of a manifest."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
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
from rdv_torch.desk import cases, reuse
from rdv_torch.desk.commands import Reply
from rdv_torch.desk.desk import Desk
from rdv_torch.desk.drafts import Question, draft_case
from rdv_torch.desk.pool import Workers
from rdv_torch.errors import (
    GalleryError,
    GalleryGoneError,
    InputError,
    NotFoundError,
    UnknownReferenceError,
    UnknownWriterError,
)
from rdv_torch.gallery.cases import Draft
from rdv_torch.gallery.pictures import Picture
from rdv_torch.reporting import answers
from rdv_torch.text import counted
from rdv_torch.verification.verdict import Answer

#: Each worker may be this many rows ahead, so that a long document does not keep the others idle.
_AHEAD = 16


def judge_all(
    manifest: Manifest,
    pool: Workers,
    output: Path,
    report: Path | None = None,
    advance: Callable[[], None] = lambda: None,
    keep: bool = False,
) -> Reply:
    """Write the decisions to ``output``, and the cases that need a person to the folder ``report``.

    A run that was stopped goes on where it was. ``advance`` is called after each row. With ``keep``
    each row becomes a case, but only once all are judged, since a later row may show it reused.
    """
    spreadsheet.require_replaceable(output, manifest)
    if report:
        review.prepare(report)
    with (
        journal_of(output) as journal,
        TemporaryFile("w+", dir=output.parent) as first_spool,
        TemporaryFile("w+", dir=output.parent) as second_spool,
    ):
        run = _Run(pool, journal, report, keep)
        judged_alone, outcomes = Outcomes(first_spool), Outcomes(second_spool)
        for outcome in run.judged(manifest):
            judged_alone.add(outcome)
            advance()
        for outcome in run.concluded(judged_alone):
            outcomes.add(outcome)
        spreadsheet.write(output, manifest, ((each.cells, each.answer) for each in outcomes), keep)
        if report:
            model = pool.desk.verifier.model.version
            review.write_index(report, manifest, outcomes, model, run.pictures)

    rows, counts = outcomes.counts.total(), outcomes.counts
    lines = [f"An earlier run had judged {counted(run.resumed, 'row')}."] if run.resumed else []
    lines += [f"{counted(rows, 'row')}: {outcomes.summary()}."]
    document = {"rows": rows, **counts, "resumed": run.resumed}
    if keep:
        lines += [f"Kept {counted(run.kept, 'new case')}; {run.repeated} had been kept before."]
        document |= {"kept": run.kept, "repeated": run.repeated}
    lines += [f"The decisions are in {output}"]
    lines += [f"The cases to review are in {report / review.INDEX}"] if report else []
    return Reply(document, lines, all_accepted=counts["accept"] == rows)


class _UnderWay(NamedTuple):
    """A row, and its draft, a worker's future, or the reason that it has neither."""

    row: Row
    key: str
    work: Draft | Future[tuple[Draft, str | None]] | InputError


class _Run:
    def __init__(self, pool: Workers, journal: Journal, report: Path | None, keep: bool) -> None:
        self._pool, self._journal, self._report, self._keep = pool, journal, report, keep
        self._gallery = pool.desk.gallery
        #: For each writer, the line and the key of every row that bears a signature in that name.
        self._signed = defaultdict[str, list[tuple[int, str]]](list)
        self.resumed = self.kept = self.repeated = 0

    def judged(self, manifest: Manifest) -> Iterator[Outcome]:
        """Each row by itself, in the manifest's order."""
        under_way: deque[_UnderWay] = deque()
        for row in manifest.rows(self._gallery.writers(), set(self._gallery.accounts.names())):
            under_way.append(self._begin(row))
            if len(under_way) > _AHEAD * self._pool.size:
                yield self._finish(under_way.popleft())
        yield from map(self._finish, under_way)

    def concluded(self, outcomes: Iterable[Outcome]) -> Iterator[Outcome]:
        """What ``judged`` gave, with the reused signatures. Cases are kept in its order."""
        reuses = defaultdict[int | None, list[Answer]](list)
        for writer, rows in self._signed.items():
            if len(rows) > 1:
                for line, found in reuse.reuses_among([*self._sightings(writer, rows)]).items():
                    reuses[line] += found
        for outcome in outcomes:
            answer = reuse.marked(outcome.answer, reuses.get(outcome.line, []))
            if self._keep and outcome.key:
                answer = self._kept(self._draft(outcome.key)._replace(verdict=answer))
            evidence = outcome.evidence
            if self._report and outcome.key and "reused" in answer and not evidence:
                # Two rows can share a key, and yet be reused in different places.
                evidence = review.page_name(
                    sha256(f"{outcome.line} {outcome.key}".encode()).hexdigest()
                )
                shown = dict(self._side_by_side(outcome.key, answer["reused"]))
                review.write_reused(self._report / evidence, answer["file"], shown)
            yield outcome._replace(answer=answer, evidence=evidence)

    def pictures(self, outcome: Outcome) -> list[bytes]:
        """The signature that a row's verdict rests on, and its writer's first reference."""
        assert outcome.key is not None
        draft = self._draft(outcome.key)
        if draft.verdict["decision"] == "unjudged":  # The row shows a case that was kept earlier.
            return []
        verdict, writer = draft.verdict, draft.verdict["writer"]
        place = verdict["page"], tuple(verdict["box"])
        signatures = [each.row for each in draft.pictures if each.kind == "signature"]
        found = [row.content for row in signatures if (row.page, row.box) == place]
        parties = {party["writer"]: party for party in verdict.get("parties", [verdict])}
        with suppress(UnknownWriterError, UnknownReferenceError):  # It has just been erased.
            found.append(self._gallery.picture(writer, parties[writer]["reference_ids"][0]))
        return found

    def _begin(self, row: Row) -> _UnderWay:
        if isinstance(row.request, InputError):
            return _UnderWay(row, "", row.request)
        try:
            key = _key(self._pool.desk, row.request, self._keep)
            # An id that names no case only heads the report, so any text will do.
            case = row.request.case_id() if self._keep else row.request.id
            question = Question(row.request.signers, case)
        except InputError as error:
            return _UnderWay(row, "", error)
        page, earlier = self._page(key), self._journal.get(key)
        if earlier and not (page and _needs_evidence(earlier) and not page.exists()):
            self.resumed += 1
            return _UnderWay(row, key, earlier)
        arguments = row.request.source, question, self._keep, bool(page)
        return _UnderWay(row, key, self._pool.submit(draft_case, *arguments))

    def _finish(self, under_way: _UnderWay) -> Outcome:
        row, key, work = under_way
        page = self._page(key)
        try:
            if isinstance(work, InputError):
                raise work
            if isinstance(work, Future):
                work, evidence = work.result()
                if page and evidence:
                    pages.write_privately(page, [evidence])
                self._journal.put(key, work)
        except GalleryGoneError:
            raise  # No further row could be judged, and the journal keeps those that were.
        except InputError as error:  # It is not journalled, since the next run may fare better.
            return Outcome(row.line, row.cells, answers.unjudged(row.file, error), None, None)
        for writer in {each.writer for each in work.pictures if each.kind == "signature"}:
            if writer:
                self._signed[writer].append((row.line, key))
        evidence = page.name if page and _needs_evidence(work) else None
        return Outcome(row.line, row.cells, work.verdict, evidence, key)

    def _sightings(self, writer: str, rows: list[tuple[int, str]]) -> Iterator[reuse.Sighting]:
        for line, key in rows:
            draft = self._draft(key)
            file, case = draft.verdict["file"], draft.id if self._keep else None
            for picture in draft.pictures:
                if (picture.kind, picture.writer) == ("signature", writer):
                    yield reuse.Sighting(picture.signature(), writer, file, line, case)

    def _side_by_side(self, key: str, reuses: list[Answer]) -> Iterator[tuple[str, bytes]]:
        """A row's reused signatures and the same ones elsewhere, each with its caption."""
        for each in reuses:
            writer, also_on = each["writer"], each["also_on"]
            places = (
                ("this document", each["page"], self._draft(key).pictures),
                (reuse.place_in_words(also_on), also_on["page"], self._pictures(writer, also_on)),
            )
            for place, page, pictures in places:
                signatures = [each for each in pictures if each.kind == "signature"]
                for number, (_, owner, row, _) in enumerate(signatures, 1):
                    if (owner, row.page) == (writer, page):
                        yield f"{writer}: signature {number} of {place}", row.content

    def _pictures(self, writer: str, place: Answer) -> Sequence[Picture]:
        """Those of a row of this batch, or else of an earlier case."""
        if key := dict(self._signed[writer]).get(place["line"]):
            draft = self._draft(key)
            if place["case"] in (None, draft.id):  # A repeated case names an older batch's lines.
                return draft.pictures
        with suppress(NotFoundError), self._gallery.transaction():
            case, kept = place["case"], self._gallery.cases
            return [kept.picture(case, each["number"]) for each in kept.get(case)["pictures"]]
        return []

    def _kept(self, draft: Draft) -> Answer:
        try:
            case = cases.keep(self._gallery, draft)
        except InputError as error:
            if isinstance(error, GalleryError) and not isinstance(error, UnknownWriterError):
                raise  # It would be the same for every row.
            return answers.unjudged(draft.verdict["file"], error)
        self.repeated += case["repeated"]
        self.kept += not case["repeated"]
        return case

    def _draft(self, key: str) -> Draft:
        draft = self._journal.get(key)
        assert draft is not None
        return draft

    def _page(self, key: str) -> Path | None:
        return self._report / review.page_name(key) if self._report else None


def _key(desk: Desk, request: Request, keep: bool) -> str:
    """A hash of all that a row's answer depends on. A file is known by its size and its times."""
    stamp = None
    with suppress(OSError, ValueError):  # the worker will say what is wrong with the file
        status = Path(str(request.source.file)).stat()
        stamp = status.st_size, status.st_mtime_ns, status.st_ctime_ns
    writers, account, _ = request.signers
    mandate = desk.gallery.accounts.mandate(account) if account else None
    references = [
        desk.gallery.digest(name) for name in (mandate.signatories if mandate else writers)
    ]
    parts = desk.verifier.model.version, desk.limits, mandate, references, request, stamp, keep
    return sha256(ascii(parts).encode()).hexdigest()


def _needs_evidence(draft: Draft) -> bool:
    return draft.verdict["decision"] in ("review", "reject")
