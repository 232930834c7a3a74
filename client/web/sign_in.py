"""Signing a browser in and out."""

import re
from urllib.parse import parse_qsl

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse

from longdive.client.web.access import Access
from longdive.client.web.pages import SIGN_IN, show

router = APIRouter(include_in_schema=False)

# A browser reads a backslash as a slash and drops white space, and two slashes begin another site's address.
_OWN_ADDRESS = re.compile(r"/(?!/)[!-\[\]-~]*")


@router.get(SIGN_IN)
async def sign_in_form(request: Request, out: bool = False) -> Response:
    return show("sign_in.html", wrong=False, out=out, generated=request.app.state.access.generated)


@router.post(SIGN_IN)
async def sign_in(request: Request, next: str = "/") -> Response:
    access: Access = request.app.state.access
    form = dict(parse_qsl((await request.body()).decode(errors="replace")))
    if not access.accepts(form.get("token", "").strip()):
        return show("sign_in.html", 401, wrong=True, out=False, generated=access.generated)
    response = RedirectResponse(next if _OWN_ADDRESS.fullmatch(next) else "/", 303)
    return access.sign_in(response, secure=request.headers.get("origin", "").startswith("https:"))


@router.post("/sign-out")
async def sign_out(request: Request) -> Response:
    response = RedirectResponse(f"{SIGN_IN}?out=1", 303)
    response.delete_cookie(request.app.state.access.cookie, httponly=True)
    return response
