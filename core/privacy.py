"""The one rule for what is private, and addresses without what would let a stranger in.

A source is private unless anyone on the web can read it: so documents, uploads, results of tools, pages of private
hosts and pages behind a token are. `mark_page` decides it as a page is read, and `Snapshot.private` keeps the
answer. A run is private when it has a private source; see `RunRecord.private`.
"""

import re
from collections.abc import Sequence
from urllib.parse import unquote_plus

from longdive.core.evidence import Snapshot
from longdive.core.urls import ascii_host, host_of, is_web_url

_LOGIN = re.compile(r"^(\w+://)[^/?#]*@")
_PARAMETER = re.compile(r"(?P<mark>[?&;#])(?P<name>[^?&;#=/]+)=(?P<value>[^?&;#]*)")
_SECRET_NAME = re.compile(
    r"(?<!page)(?<!next)token$|secret|passw(or)?d$|^pwd$|signature$|credentials?$|(api|access|auth|private)key"
    r"|^(sig|jwt|authorization|hmac|keypairid)$|sess(ion)?id$|^x(amz|goog)"
)
# These also name ordinary things, as in `code=NO`, so their value must look like a secret too.
_AMBIGUOUS_NAME = re.compile(r"key$|auth$|^(code|sid|session|ticket|policy)$")
_SECRET_VALUE = re.compile(r"(?=.*\d)(?=.*[A-Za-z]).{16,}")
_URL_IN_TEXT = re.compile(r"https?://[^\s<>\"]*[^\s<>\".,:;)\]”]", re.IGNORECASE)


def is_private_address(url: str, allow_hosts: Sequence[str]) -> bool:
    """No private host can be read unless it is in `allow_hosts`, so that list tells which hosts are."""
    entries = [entry if "://" in entry else f"//{entry}" for entry in allow_hosts]
    hosts = {*map(host_of, entries), *(entry.lower() for entry in allow_hosts)}  # IPv6 may lack its brackets.
    return not is_web_url(url) or has_credentials(url) or ascii_host(host_of(url)) in map(ascii_host, hosts)


def mark_page(
    page: Snapshot, asked_url: str, allow_hosts: Sequence[str], *, private: bool = False
) -> Snapshot:
    """The page as it is kept, having been read at its own URL by way of `asked_url`."""
    if not (private or has_credentials(asked_url) or is_private_address(page.url, allow_hosts)):
        return page
    return page.model_copy(update={"url": without_credentials(page.url), "restricted": True})


def has_credentials(url: str) -> bool:
    return without_credentials(url) != url


def without_credentials(url: str) -> str:
    """Without its login, and the parameters that are keys, tokens, signatures or sessions."""
    url = _LOGIN.sub(r"\1", url)
    while found := next(filter(_is_secret, _PARAMETER.finditer(url)), None):
        before, after = url[: found.start()], url[found.end() :]
        # The parameter that follows becomes the first of its query or fragment.
        url = before + (found["mark"] + after[1:] if after[:1] == "&" else after)
    return url


def text_without_credentials(text: str) -> str:
    return _URL_IN_TEXT.sub(lambda found: without_credentials(found[0]), text)


def _is_secret(parameter: re.Match[str]) -> bool:
    name = re.sub(r"[\W_]", "", unquote_plus(parameter["name"]).lower())
    ambiguous = _AMBIGUOUS_NAME.search(name) and _SECRET_VALUE.match(parameter["value"])
    return bool(_SECRET_NAME.search(name) or ambiguous)
