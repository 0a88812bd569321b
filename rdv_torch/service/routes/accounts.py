"""The routes for accounts and their mandates."""

from dataclasses import dataclass
from typing import Annotated, Any
from urllib.parse import unquote

from fastapi import APIRouter, Depends, Header, Path, Query, Request, Response

from rdv_torch.errors import ConflictError
from rdv_torch.gallery import Gallery
from rdv_torch.names import account_name
from rdv_torch.service import schemas
from rdv_torch.service.callers import Reader, Supervisor
from rdv_torch.service.forms import LONGEST_PAGE
from rdv_torch.service.office import TheOffice
from rdv_torch.service.schemas import answering
from rdv_torch.text import plain
from rdv_torch.verification.mandates import Mandate, read_mandates
from rdv_torch.verification.verdict import Answer

router = APIRouter(prefix="/v1/accounts", tags=["Managing accounts"])


async def _account(name: Annotated[str, Path(description="The account's name.")]) -> str:
    return account_name(unquote(name))


async def _body(request: Request) -> bytes:
    """The library reads the JSON, since the framework would turn an exact amount into a float."""
    return await request.body()


@dataclass
class _Expected:
    """What the caller takes the stored mandate to be, in HTTP's own conditions."""

    if_match: Annotated[
        str | None,
        Header(description="Go on only if the stored mandate has this `version`, in quotes."),
    ] = None
    if_none_match: Annotated[
        str | None, Header(description="With `*`, go on only if the account has no mandate.")
    ] = None

    def checked(self, gallery: Gallery, account: str) -> Mandate | None:
        """The stored mandate. Call it within the transaction that changes that."""
        stored = gallery.accounts.mandate(account) if account in gallery.accounts else None
        if self.if_match is not None and not _is_among(stored, self.if_match):
            stale = f"the mandate of account {account} has changed meanwhile; open it again"
        elif self.if_none_match is not None and _is_among(stored, self.if_none_match):
            stale = f"account {account} has a mandate already; open it to change that"
        else:
            return stored
        raise ConflictError(stale).coded("stale_mandate")


def _is_among(mandate: Mandate | None, header: str) -> bool:
    """A proxy that compresses an answer marks its tag as weak, though the mandate is the same."""
    tags = {tag.strip().removeprefix("W/").strip('"') for tag in header.split(",")}
    return mandate is not None and bool(tags & {"*", mandate.version})


Expected = Annotated[_Expected, Depends()]
Account = Annotated[str, Depends(_account)]
Body = Annotated[bytes, Depends(_body)]
_MANDATE = {"$ref": "#/components/schemas/Mandate"}
_MANDATES = {"type": "object", "additionalProperties": _MANDATE}


def _taking(schema: dict[str, Any]) -> dict[str, Any]:
    """A route's settings that describe its ``Body``."""
    return {"openapi_extra": {"requestBody": {"content": {"application/json": {"schema": schema}}}}}


@router.get("", **answering(schemas.Accounts))
def accounts(
    office: TheOffice,
    _: Reader,
    prefix: Annotated[str, Query(description="Only accounts whose names start so.")] = "",
    after: Annotated[str, Query(description="The `next` of the page before.")] = "",
    limit: Annotated[
        int, Query(ge=1, le=LONGEST_PAGE, description="The most entries on the page.")
    ] = 50,
) -> Answer:
    """List one page of accounts, in the order of their names."""
    stored = office.gallery.accounts
    with office.gallery.transaction():
        names = stored.names(plain(prefix), plain(after), limit + 1)
        listed = [_described(name, stored.mandate(name)) for name in names]
    return schemas.paged("accounts", listed, limit, key="account")


@router.post("", **answering(list[str]), **_taking(_MANDATES))
def set_mandates(caller: Supervisor, body: Body, office: TheOffice) -> list[str]:
    """Set the mandates of many accounts, all or none. The answer lists the accounts.

    This is for an import, and takes the place of whatever mandates they have.
    """
    mandates = read_mandates(body)
    office.pool.desk.registry.set_mandates(mandates, caller.name)
    return list(mandates)


@router.get("/{name}", **answering(schemas.Account))
def account(account: Account, office: TheOffice, response: Response, _: Reader) -> Answer:
    """Get an account's mandate."""
    mandate = office.gallery.accounts.mandate(account)
    response.headers["ETag"] = f'"{mandate.version}"'
    return _described(account, mandate)


@router.put("/{name}", **answering(schemas.Account), **_taking(_MANDATE))
def set_mandate(
    account: Account,
    caller: Supervisor,
    body: Body,
    expected: Expected,
    office: TheOffice,
    response: Response,
) -> Answer:
    """Give an account its mandate.

    To change a mandate that you have read, send its `version` in `If-Match`. If a colleague has
    changed it since, the request is refused as `stale_mandate`. Without a condition, the new
    mandate takes the place of any other, and the answer shows what it `replaced`.
    """
    mandates = read_mandates(body, account)
    with office.gallery.transaction(write=True):
        before = expected.checked(office.gallery, account)
        office.pool.desk.registry.set_mandates(mandates, caller.name)
    response.headers["ETag"] = f'"{mandates[account].version}"'
    return _described(account, mandates[account]) | {"replaced": before and before.as_json()}


@router.delete("/{name}", **answering(schemas.Account))
def remove_mandate(
    account: Account, expected: Expected, office: TheOffice, caller: Supervisor
) -> Answer:
    """Remove a mandate. No further document of the account can be judged. Its cases stay."""
    with office.gallery.transaction(write=True):
        before = expected.checked(office.gallery, account)
        office.gallery.accounts.remove(account, caller.name)
    return _described(account, None) | {"replaced": before and before.as_json()}


def _described(account: str, mandate: Mandate | None) -> Answer:
    if mandate is None:
        return {"account": account, "mandate": None, "version": None}
    return {"account": account, "mandate": mandate.as_json(), "version": mandate.version}
