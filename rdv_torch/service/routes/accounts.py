"""The routes for accounts and their mandates."""

from typing import Annotated, Any
from urllib.parse import unquote

from fastapi import APIRouter, Depends, Path, Query, Request

from rdv_torch.names import account_name
from rdv_torch.service import schemas
from rdv_torch.service.callers import Reader, Supervisor
from rdv_torch.service.forms import LONGEST_PAGE
from rdv_torch.service.office import TheOffice
from rdv_torch.service.schemas import answering
from rdv_torch.text import plain
from rdv_torch.verification.mandates import read_mandates
from rdv_torch.verification.verdict import Answer

router = APIRouter(prefix="/v1/accounts", tags=["Managing accounts"])


async def _account(name: Annotated[str, Path(description="The account's name.")]) -> str:
    return account_name(unquote(name))


async def _body(request: Request) -> bytes:
    """The library reads the JSON, since the framework would turn an exact amount into a float."""
    return await request.body()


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
        listed = [{"account": name, "mandate": stored.mandate(name).as_json()} for name in names]
    return schemas.paged("accounts", listed, limit, key="account")


@router.post("", **answering(list[str]), **_taking(_MANDATES))
def set_mandates(caller: Supervisor, body: Body, office: TheOffice) -> list[str]:
    """Set the mandates of many accounts, all or none. The answer lists the accounts."""
    mandates = read_mandates(body)
    office.pool.desk.registry.set_mandates(mandates, caller.name)
    return list(mandates)


@router.get("/{name}", **answering(schemas.Account))
def account(account: Account, office: TheOffice, _: Reader) -> Answer:
    """Get an account's mandate."""
    return {"account": account, "mandate": office.gallery.accounts.mandate(account).as_json()}


@router.put("/{name}", **answering(schemas.Account), **_taking(_MANDATE))
def set_mandate(account: Account, caller: Supervisor, body: Body, office: TheOffice) -> Answer:
    """Give an account its mandate, in place of any that it has."""
    mandates = read_mandates(body, account)
    office.pool.desk.registry.set_mandates(mandates, caller.name)
    return {"account": account, "mandate": mandates[account].as_json()}


@router.delete("/{name}", **answering(schemas.Account))
def remove_mandate(account: Account, office: TheOffice, caller: Supervisor) -> Answer:
    """Remove a mandate. No further document of the account can be judged. Its cases stay."""
    office.gallery.accounts.remove(account, caller.name)
    return {"account": account, "mandate": None}
