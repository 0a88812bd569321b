"""The people and programs that may use the service, each with a token and a role."""

import secrets
from hashlib import sha256
from typing import Literal, NamedTuple, get_args

from sqlalchemy import select

from rdv_torch.errors import ConflictError, InputError, NotFoundError, require_choice
from rdv_torch.gallery.database import Database
from rdv_torch.gallery.record import LOCAL, Record, now
from rdv_torch.gallery.tables import tokens
from rdv_torch.names import checked_name

Role = Literal["app", "clerk", "supervisor", "auditor", "admin"]


class Person(NamedTuple):
    name: str
    role: Role


#: Whoever has the token that the service was started with.
ADMINISTRATOR = Person("administrator", "admin")


class Tokens:
    """Only a token's hash is stored. It has 256 random bits, so the hash need not be a slow one."""

    def __init__(self, database: Database, record: Record) -> None:
        self._database, self._record = database, record

    def add(self, name: str, role: str, by: str | None = None) -> str:
        """A new token, which can never be shown again."""
        name = checked_name("a token's name", name)
        require_choice("a role", role, get_args(Role))
        if name == ADMINISTRATOR.name or name.endswith(LOCAL):
            raise InputError(f"the record gives '{name}' another meaning; choose another name")
        token = f"rdv_{secrets.token_urlsafe(32)}"
        with self._database.transaction(write=True):
            if self._database.value(select(tokens.c.name).where(tokens.c.name == name)):
                taken = f"{name} has a token already; revoke it first, or choose another name"
                raise ConflictError(taken).coded("name_taken")
            row = {"name": name, "role": role, "sha256": _hash(token), "time": now()}
            self._database.insert(tokens, [row])
            self._record.add("token", name, by, role=role)
        return token

    def revoke(self, name: str, by: str | None = None) -> None:
        """Every service refuses the token from its next request on."""
        name = checked_name("a token's name", name)
        with self._database.transaction(write=True):
            if not self._database.change(tokens.delete().where(tokens.c.name == name)):
                raise NotFoundError(f"'{name}' has no token").coded("unknown_token")
            self._record.add("revocation", name, by)

    def holder(self, token: str) -> Person | None:
        query = select(tokens.c.name, tokens.c.role).where(tokens.c.sha256 == _hash(token))
        return next((Person(*row) for row in self._database.rows(query)), None)

    def listed(self) -> list[dict[str, str]]:
        """Each token's ``name``, its ``role`` and the ``time`` when it was made, oldest first."""
        query = select(tokens.c.name, tokens.c.role, tokens.c.time).order_by(tokens.c.time)
        return [row._asdict() for row in self._database.rows(query)]


def _hash(token: str) -> str:
    return sha256(token.encode()).hexdigest()
