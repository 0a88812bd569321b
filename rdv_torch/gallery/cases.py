"""Kept verdicts, and the decisions of the people who settle them."""

import json
from collections.abc import Mapping, Sequence
from datetime import date, timedelta
from typing import Any, Literal, NamedTuple

from sqlalchemy import func, select

from rdv_torch.errors import (
    ConflictError,
    InputError,
    NotFoundError,
    UnknownWriterError,
    require_choice,
)
from rdv_torch.gallery.database import Database, following
from rdv_torch.gallery.pictures import Picture, Pictures
from rdv_torch.gallery.record import Record, end_of, local_user, now
from rdv_torch.gallery.tables import cases, parties, pictures, writers
from rdv_torch.names import case_id
from rdv_torch.text import plain
from rdv_torch.verification.verdict import Answer

_LONGEST_NOTE = 4000
#: All but the verdict, which is by far the longest.
_SUMMARY = [column for column in cases.columns if column.name not in ("verdict", "fingerprint")]


class Draft(NamedTuple):
    """A case that is not kept yet.

    Attributes:
        id: The caller's name for it.
        fingerprint: A hash of the document and of what was asked about it.
        verdict: As JSON, with the ``model``, the ``account`` and the ``amount`` in any event.
        scores: By party, the score of their attempt and their number of references, or None.
        pictures: What a person needs to settle it.
    """

    id: str
    fingerprint: str
    verdict: Answer
    scores: Mapping[str, Sequence[float] | None]
    pictures: Sequence[Picture]


class Filter(NamedTuple):
    """Each part that is given narrows a list of cases."""

    state: Literal["open", "settled"] | None = None
    account: str | None = None
    writer: str | None = None
    reason: str | None = None


class Cases:
    """A case that the verifier accepts is settled at once, and any other is open."""

    def __init__(self, database: Database, record: Record) -> None:
        self._database, self._record = database, record
        self.pictures = Pictures(database)

    def add(self, draft: Draft, by: str | None = None) -> None:
        """Store a case as it is. ``desk.cases.keep`` first looks for it and for its signatures."""
        verdict, sender = draft.verdict, by or local_user()
        is_settled = verdict["decision"] == "accept"
        with self._database.transaction(write=True):
            time, ids = now(), self._ids(list(draft.scores))
            number = self._database.append(
                cases,
                id=draft.id,
                fingerprint=draft.fingerprint,
                time=time,
                sender=sender,
                file=plain(verdict["file"]),
                writers=json.dumps(list(draft.scores)),
                **{key: verdict[key] for key in ("account", "amount", "decision", "model")},
                reasons=json.dumps(verdict["reasons"]),
                state="settled" if is_settled else "open",
                outcome="accept" if is_settled else None,
                settled=time if is_settled else None,
                people_needed=2 if verdict.get("mandate", {}).get("second_person") else 1,
                decisions="[]",
                verdict=json.dumps(verdict),
            )
            for name, measured in draft.scores.items():
                score, count = measured or (None, None)
                row = {"writer": ids[name], "score": score, "reference_count": count}
                self._database.insert(parties, [{"case_number": number, **row}])
            # A page shows far more than a signature, so it is kept only for a person to look at.
            kept = [each for each in draft.pictures if each.kind != "page" or not is_settled]
            self.pictures.add(number, kept, ids)
            self._record.add("verdict", draft.id, sender, **_for_the_record(draft))

    def get(self, case: str) -> Answer:
        """All that is kept of a case: its verdict's keys, its own, and a list of its pictures."""
        with self._database.transaction():
            row = self._row(case)
            shown = self.pictures.listed(row.number)
        return json.loads(row.verdict) | _summary(row) | {"pictures": shown}

    def sent_before(self, case: str, fingerprint: str) -> Answer | None:
        """The case with that id, if there is one.

        Raises:
            ConflictError: The id stands for another document, or another question about it.
        """
        with self._database.transaction():
            stored = self._database.value(select(cases.c.fingerprint).where(cases.c.id == case))
            if stored not in (None, fingerprint):
                raise ConflictError(
                    f"the id '{case}' belongs to a case with another document, signer or amount; "
                    "give this one an id of its own"
                ).coded("id_taken")
            return self.get(case) if stored else None

    def page(
        self, wanted: Filter, after: int = 0, limit: int = 50, newest_first: bool = False
    ) -> list[Answer]:
        """The cases that follow the one whose ``number`` is ``after``, without their details."""
        query = following(select(*_SUMMARY), cases.c.number, after, newest_first)
        if wanted.state:
            query = query.where(cases.c.state == wanted.state)
        if wanted.account:
            query = query.where(cases.c.account == plain(wanted.account))
        if wanted.reason:
            query = query.where(
                cases.c.reasons.contains(json.dumps(wanted.reason), autoescape=True)
            )
        if wanted.writer:
            own = select(parties.c.case_number).join(writers)
            query = query.where(
                cases.c.number.in_(own.where(writers.c.name == plain(wanted.writer)))
            )
        return [_summary(row) for row in self._database.rows(query.limit(limit))]

    def picture(self, case: str, number: int) -> Picture:
        with self._database.transaction():
            return self.pictures.get(self._row(case).number, number)

    def settle(self, case: str, decision: str, note: str, by: str | None = None) -> Answer:
        """Give a person's decision. Where a second person must agree, one may still reject alone.

        Raises:
            ConflictError: The case is settled, or this person has accepted it already.
            InputError: The decision overrules the verifier or another person, and has no note.
        """
        require_choice("a decision", decision, ("accept", "reject"))
        if len(note) > _LONGEST_NOTE:
            raise InputError(f"a note may have {_LONGEST_NOTE} characters")
        note = note.strip().encode(errors="replace").decode()  # JSON can carry half a character.
        person = by or local_user()
        with self._database.transaction(write=True):
            row, time = self._row(case), now()
            earlier = json.loads(row.decisions)
            if row.state == "settled":
                who = earlier[-1]["person"] if earlier else "the verifier"
                settled = f"the case '{row.id}' is settled: {who} has {row.outcome}ed it"
                raise ConflictError(settled).coded("settled")
            if decision == "accept" and any(each["person"] == person for each in earlier):
                again = f"{person} has accepted the case '{row.id}', and a second person must agree"
                raise ConflictError(again).coded("needs_second_person")
            if not note and (overruled := _overruled(row, decision)):
                wanted = f"{overruled}, so say in a note why you {decision} it"
                raise InputError(wanted).coded("needs_note")
            own = {"person": person, "time": time, "decision": decision, "note": note}
            values = {"decisions": json.dumps([*earlier, own])}
            settles = decision == "reject" or len(earlier) + 1 >= row.people_needed
            if settles:
                values |= {"state": "settled", "outcome": decision, "settled": time}
            self._database.change(cases.update().where(cases.c.id == row.id).values(values))
            details = {"decision": decision, "note": note, "settles": settles}
            self._record.add("decision", row.id, person, **details)
            return self.get(case)

    def purge(self, days: int, by: str | None = None) -> int:
        """Erase and count the pictures of cases that were settled at least ``days`` days ago."""
        if not 0 <= days <= 36_500:
            raise InputError(f"pictures are purged after 0 to 36500 days, not {days}")
        before = now(less=timedelta(days))
        old = select(cases.c.number).where(cases.c.settled <= before)
        with self._database.transaction(write=True):
            count = self.pictures.erase(pictures.c.case_number.in_(old))
            self._record.add("purge", "", by, settled_before=before, pictures=count)
        return count

    def counts(self, day: date) -> Answer:
        """How many cases are open now, and what became of those that were kept on a day in UTC."""
        on_day = cases.c.time.between(day.isoformat(), end_of(day))
        groups = cases.c.decision, cases.c.outcome
        with self._database.transaction():
            rows = self._database.rows(
                select(*groups, func.count()).where(on_day).group_by(*groups)
            )
            waiting = self._database.value(select(func.count()).where(cases.c.state == "open"))
        kept = [{"decision": own, "outcome": end, "cases": count} for own, end, count in rows]
        return {"day": day.isoformat(), "open": waiting, "kept": sorted(kept, key=str)}

    def genuine_scores(self, model: str, limit: int) -> list[tuple[str, float, int]]:
        """From the latest cases that ended accepted: each signer, score and count of references."""
        query = select(writers.c.name, parties.c.score, parties.c.reference_count)
        query = query.join_from(parties, writers).join_from(parties, cases)
        query = query.where(
            cases.c.outcome == "accept", cases.c.model == model, parties.c.score.is_not(None)
        )
        latest = query.order_by(parties.c.case_number.desc()).limit(limit)
        return [(name, score, count) for name, score, count in self._database.rows(latest)]

    def _row(self, case: str) -> Any:
        for row in self._database.rows(select(cases).where(cases.c.id == case_id(case))):
            return row
        raise NotFoundError(f"there is no case '{case}'").coded("unknown_case")

    def _ids(self, names: list[str]) -> dict[str, int]:
        query = select(writers.c.name, writers.c.id).where(writers.c.name.in_(names))
        ids = dict(self._database.rows(query))
        if erased := [name for name in names if name not in ids]:
            raise UnknownWriterError(f"'{erased[0]}' was erased while the document was judged")
        return ids


def _summary(row: Any) -> Answer:
    summary = {column.name: getattr(row, column.name) for column in _SUMMARY}
    return summary | {key: json.loads(summary[key]) for key in ("writers", "reasons", "decisions")}


def _overruled(row: Any, decision: str) -> str | None:
    """What a decision on an open case goes against. Settling a doubt goes against nothing."""
    if decision == "reject":
        earlier = json.loads(row.decisions)
        return f"{earlier[0]['person']} has accepted this case" if earlier else None
    findings = {"reject": "the verifier rejected this case", "unjudged": "no signature was found"}
    return findings.get(row.decision)


def _for_the_record(draft: Draft) -> Answer:
    """What was decided and on what, which stays when the pictures are gone."""
    keys = "file", "sha256", "decision", "reasons", "account", "amount", "model", "mandate"
    each_party = "writer", "decision", "score", "threshold", "reject_threshold", "reference_ids"
    verdict = draft.verdict
    judged = verdict.get("parties", [verdict] if "reference_ids" in verdict else [])
    details = {key: verdict[key] for key in keys if key in verdict}
    return details | {"parties": [{key: own[key] for key in each_party} for own in judged]}
