"""The routes. Each hands its work to the library."""

from fastapi import APIRouter

from rdv_torch.service import schemas
from rdv_torch.service.routes import accounts, cases, documents, oversight, writers

guarded = APIRouter(responses={status: {"model": schemas.Error} for status in ("4XX", "5XX")})
for _part in (documents, writers, accounts, cases, oversight):
    guarded.include_router(_part.router)
unguarded = oversight.unguarded
