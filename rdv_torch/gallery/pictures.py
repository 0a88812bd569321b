"""The pictures of cases: the signatures, the references that judged them, and the pages."""

import json
from collections.abc import Mapping, Sequence
from hashlib import sha256
from typing import Any, Literal, NamedTuple

from sqlalchemy import ColumnElement, Select, exists, or_, select

from rdv_torch.caching.cache import pack, unpack
from rdv_torch.errors import NotFoundError
from rdv_torch.finder.signature import Signature
from rdv_torch.gallery.database import Database
from rdv_torch.gallery.rows import Row
from rdv_torch.gallery.tables import cases, contents, parties, pictures, writers
from rdv_torch.verification.verdict import Answer

Kind = Literal["signature", "reference", "page"]

#: SQLite and PostgreSQL both limit the values in one statement to some tens of thousands.
_HASHES_AT_ONCE = 5000
#: The ``cutout`` of a page on which only one field was judged, so that anyone may have signed it.
_PARTLY_JUDGED = json.dumps({"partly_judged": True})


class Picture(NamedTuple):
    """A PNG of a signature or a reference, or a JPEG of a page.

    Attributes:
        kind: What it shows.
        writer: Whose reference it is, or in whose name the signature is, if that is known.
        row: The image and its place, in the form in which a reference is stored.
        memo: What was computed from a signature, so that later ones are compared with it quickly.
    """

    kind: Kind
    writer: str | None
    row: Row
    memo: bytes = b""

    @classmethod
    def of_signature(cls, signature: Signature, writer: str | None) -> "Picture":
        return cls("signature", writer, Row.of(signature), _packed_memo(signature))

    @classmethod
    def of_page(cls, number: int, size: Sequence[int], jpeg: bytes) -> "Picture":
        """``size`` is the page's width and height in the pixels that boxes use."""
        digest, box = sha256(jpeg).hexdigest(), json.dumps([0, 0, *size])
        return cls("page", None, Row(f"page {number}", digest, number, box, jpeg, "{}"))

    def partly_judged(self) -> "Picture":
        """This page, marked as one that may bear signatures which its case does not list."""
        return self._replace(row=self.row._replace(cutout=_PARTLY_JUDGED))

    def signature(self) -> Signature:
        signature = self.row.signature()
        for key, tensor in (unpack(self.memo) or {}).items():
            recipe, name = json.loads(key)
            signature.memo.setdefault(recipe, {})[name] = tensor
        return signature


class Borne(NamedTuple):
    """A signature that a case bears."""

    case_number: int
    case: str
    file: str
    picture: Picture


class Pictures:
    """A case has its own copy of each reference, so it always shows what it was decided on."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, case_number: int, given: Sequence[Picture], ids: Mapping[str, int]) -> None:
        """``ids`` are those of the case's writers, by name."""
        new, rows = {}, []
        for number, (kind, writer, row, memo) in enumerate(given, 1):
            new[row.sha256] = {"sha256": row.sha256, "content": row.content, "memo": memo}
            owner = ids[writer] if writer else None
            own = {"case_number": case_number, "number": number, "kind": kind, "writer": owner}
            rows.append(own | {k: value for k, value in row._asdict().items() if k != "content"})
        stored = select(contents.c.sha256).where(contents.c.sha256.in_(new))
        for (digest,) in self._database.rows(stored):
            del new[digest]
        self._database.insert(contents, list(new.values()))
        self._database.insert(pictures, rows)

    def listed(self, case_number: int) -> list[Answer]:
        """A case's pictures without their content, as JSON."""
        query = _described().where(pictures.c.case_number == case_number)
        return [_as_json(row) for row in self._database.rows(query.order_by(pictures.c.number))]

    def get(self, case_number: int, number: int) -> Picture:
        query = _whole().where(pictures.c.case_number == case_number, pictures.c.number == number)
        for row in self._database.rows(query):
            return self._picture(row)
        gone = f"the case has no picture {number}; it may have been erased or purged"
        raise NotFoundError(gone).coded("unknown_picture")

    def borne(self, writer: str, after: int, limit: int) -> list[Borne]:
        """The signatures in a writer's name on the first ``limit`` cases above number ``after``."""
        owner = select(writers.c.id).where(writers.c.name == writer).scalar_subquery()
        is_own = pictures.c.writer == owner, pictures.c.kind == "signature"
        later = select(pictures.c.case_number).where(*is_own, pictures.c.case_number > after)
        first = later.order_by(pictures.c.case_number).limit(limit).correlate(None)
        query = _whole().add_columns(cases.c.id, cases.c.file)
        query = query.join(cases, cases.c.number == pictures.c.case_number)
        query = query.where(*is_own, pictures.c.case_number.in_(first))
        rows = self._database.rows(query.order_by(pictures.c.case_number, pictures.c.number))
        return [Borne(row.case_number, row.id, row.file, self._picture(row)) for row in rows]

    def renew(self, picture: Picture, signature: Signature) -> None:
        """Keep what newer code has computed from a stored picture's ``signature``."""
        statement = contents.update().where(contents.c.sha256 == picture.row.sha256)
        self._database.change(statement.values(memo=_packed_memo(signature)))

    def erase_writer(self, writer: int) -> int:
        """Erase the writer's own pictures, and the pages and unnamed signatures that may be theirs.

        A case keeps its pages only if every signature on it is known to be another party's.
        The same document may also have been sent in another name, with their signature unnamed.
        """
        other = pictures.alias()
        on_case = other.c.case_number == parties.c.case_number, other.c.kind == "signature"
        may_be_theirs = or_(other.c.writer == writer, other.c.writer.is_(None))
        may_show = or_(
            exists().where(*on_case, may_be_theirs),
            ~exists().where(*on_case),
            exists().where(on_case[0], other.c.cutout == _PARTLY_JUDGED),
        )
        showing = select(parties.c.case_number).where(parties.c.writer == writer, may_show)
        own = pictures.alias()
        theirs = select(own.c.sha256).where(own.c.writer == writer)
        alike = select(other.c.case_number).where(other.c.sha256.in_(theirs))
        on_those = pictures.c.case_number.in_(
            showing.union(alike.where(other.c.kind == "signature"))
        )
        unnamed = self.erase(pictures.c.writer.is_(None) & on_those)
        return unnamed + self.erase(pictures.c.writer == writer)

    def erase(self, condition: ColumnElement[bool]) -> int:
        """Erase and count the pictures that meet ``condition``, with contents that no other has."""
        shown = self._database.rows(select(pictures.c.sha256).where(condition).distinct())
        count = self._database.change(pictures.delete().where(condition))
        is_unused = ~exists().where(pictures.c.sha256 == contents.c.sha256)
        for start in range(0, len(shown), _HASHES_AT_ONCE):
            digests = [digest for (digest,) in shown[start : start + _HASHES_AT_ONCE]]
            self._database.change(
                contents.delete().where(contents.c.sha256.in_(digests), is_unused)
            )
        return count

    def _picture(self, found: Any) -> Picture:
        row = Row(*(getattr(found, column) for column in Row._fields))
        if not row.is_intact:
            raise self._database.damaged(f"the picture {row.name} of a case has changed")
        return Picture(found.kind, found.owner, row, found.memo)


def _described() -> Select[Any]:
    return select(pictures, writers.c.name.label("owner")).outerjoin_from(pictures, writers)


def _whole() -> Select[Any]:
    with_content = _described().add_columns(contents.c.content, contents.c.memo)
    return with_content.join(contents, contents.c.sha256 == pictures.c.sha256)


def _as_json(row: Any) -> Answer:
    cutout = json.loads(row.cutout)
    return {
        "number": row.number,
        "kind": row.kind,
        "writer": row.owner,
        "name": row.name,
        "page": row.page,
        "box": json.loads(row.crop),
        "box_in_picture": cutout.get("box"),
        "scale": cutout.get("scale"),
        "dpi": cutout.get("dpi"),
    }


def _packed_memo(signature: Signature) -> bytes:
    records = signature.memo.copy().items()
    return pack({json.dumps([recipe, k]): v for recipe, own in records for k, v in own.items()})
