"""The accounts of a gallery, each with its mandate."""

import json
from collections.abc import Mapping

from sqlalchemy import select

from rdv_torch.errors import NotFoundError, UnknownWriterError
from rdv_torch.gallery.database import Database
from rdv_torch.gallery.record import Record
from rdv_torch.gallery.tables import mandates, signatories, writers
from rdv_torch.names import account_name
from rdv_torch.verification.mandates import Mandate


class Accounts:
    """A writer who is erased stops being a signatory of any account."""

    def __init__(self, database: Database, record: Record) -> None:
        self._database, self._record = database, record

    def __contains__(self, account: object) -> bool:
        query = select(mandates.c.account).where(mandates.c.account == account)
        return self._database.value(query) is not None

    def names(self, prefix: str = "", after: str = "", limit: int | None = None) -> list[str]:
        """The accounts that start with ``prefix`` and sort after ``after``, in their order."""
        account = mandates.c.account
        query = select(account).where(account > after, account.startswith(prefix, autoescape=True))
        return [name for (name,) in self._database.rows(query.order_by(account).limit(limit))]

    def signed_by(self, writer: str) -> list[str]:
        """The accounts of which ``writer`` is a signatory."""
        query = select(signatories.c.account).join(writers).where(writers.c.name == writer)
        return sorted(name for (name,) in self._database.rows(query))

    def mandate(self, account: str) -> Mandate:
        account = account_name(account)
        text = select(mandates.c.mandate).where(mandates.c.account == account)
        enrolled = select(writers.c.name).join(signatories).where(signatories.c.account == account)
        with self._database.transaction():
            stored, names = self._database.value(text), self._database.rows(enrolled)
        if stored is None:
            raise _unknown(account)
        return Mandate.from_json(json.loads(stored)).among({name for (name,) in names})

    def set(self, by_account: Mapping[str, Mandate], by: str | None = None) -> None:
        """Give each account its mandate, all or none. Every signatory must be enrolled."""
        with self._database.transaction(write=True):
            for account, mandate in by_account.items():
                self._set(account_name(account), mandate, by)

    def remove(self, account: str, by: str | None = None) -> None:
        account = account_name(account)
        with self._database.transaction(write=True):
            if not self._database.change(mandates.delete().where(mandates.c.account == account)):
                raise _unknown(account)
            self._record.add("mandate", account, by, mandate=None)

    def _set(self, account: str, mandate: Mandate, by: str | None) -> None:
        query = select(writers.c.name, writers.c.id).where(writers.c.name.in_(mandate.signatories))
        ids = dict(self._database.rows(query))
        if unknown := [f"'{name}'" for name in mandate.signatories if name not in ids]:
            raise UnknownWriterError(
                f"the mandate of {account} names {', '.join(unknown)}, whom the gallery does not "
                "hold; enrol every signatory first"
            )
        if account in self and self.mandate(account) == mandate:
            return
        self._database.change(mandates.delete().where(mandates.c.account == account))
        document = mandate.as_json()
        self._database.insert(mandates, [{"account": account, "mandate": json.dumps(document)}])
        self._database.insert(
            signatories, [{"account": account, "writer": k} for k in ids.values()]
        )
        self._record.add("mandate", account, by, mandate=document)


def _unknown(account: str) -> Exception:
    error = NotFoundError(f"the gallery has no mandate for the account '{account}'")
    return error.coded("unknown_account")
