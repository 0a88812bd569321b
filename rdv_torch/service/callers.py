"""Who is calling, and what each role may do. Every route names the right that it needs."""

from typing import Annotated, Any, Literal, NamedTuple

from fastapi import Depends, Request, Security
from fastapi.security import HTTPBearer

from rdv_torch.errors import ForbiddenError
from rdv_torch.gallery.tokens import Role

Right = Literal["verify", "read", "settle", "supervise", "audit", "administer"]

#: For each right: what it allows, as a refusal says it, and the roles that have it.
RIGHTS: dict[Right, tuple[str, set[Role]]] = {
    "verify": ("send documents", {"app", "clerk", "supervisor", "admin"}),
    "read": ("see writers, accounts and cases", {"clerk", "supervisor", "auditor", "admin"}),
    "settle": ("settle cases", {"clerk", "supervisor", "admin"}),
    "supervise": ("change references and mandates, or loosen a limit", {"supervisor", "admin"}),
    "audit": ("read the record and the rates", {"supervisor", "auditor", "admin"}),
    "administer": ("erase writers and pictures, or manage tokens", {"admin"}),
}


class Caller(NamedTuple):
    """The holder of a request's token, and the address that it came from."""

    name: str
    role: Role
    address: str | None

    @property
    def rights(self) -> list[Right]:
        return [right for right, (_, roles) in RIGHTS.items() if self.role in roles]

    def require(self, right: Right) -> None:
        if right not in self.rights:
            raise ForbiddenError(f"the role {self.role} may not {RIGHTS[right][0]}")


#: The gate checks the token. This only puts it, and a route's rights, in the OpenAPI document.
_BEARER = HTTPBearer(auto_error=False)


def _with(*rights: Right) -> Any:
    async def caller(request: Request, _: Annotated[object, Depends(_BEARER)]) -> Caller:
        found: Caller = request.scope["user"]  # The gate has put it there.
        for right in rights:
            found.require(right)
        return found

    return Security(caller, scopes=rights)


Anyone = Annotated[Caller, _with()]
Sender = Annotated[Caller, _with("verify")]
Searcher = Annotated[Caller, _with("verify", "read")]
Reader = Annotated[Caller, _with("read")]
Clerk = Annotated[Caller, _with("settle")]
Supervisor = Annotated[Caller, _with("supervise")]
Auditor = Annotated[Caller, _with("audit")]
Administrator = Annotated[Caller, _with("administer")]
