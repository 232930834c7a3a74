"""Telling when two URLs name the same page."""

import re
from urllib.parse import quote, unquote_to_bytes, urlsplit

_TRACKING = re.compile(
    r"utm_\w+|mc_[ce]id|_hs(enc|mi)|_g[al]|(fb|g|d|ms|y|tw|tt)cl(id|kid)|[gw]braid|igshid|mkt_tok|ref_src|srsltid|spm",
    re.IGNORECASE,
)


def canonical_url(url: str) -> str:
    """A key that the spellings of one page share. It is for comparing, not for fetching or showing.

    Only web URLs change: in a `file:` URL the fragment names one record of the file.
    """
    url = url.strip()
    try:
        parts = urlsplit(url)
        port = "" if parts.port in (None, 80, 443) else f":{parts.port}"
    except ValueError:
        return url
    host = host_of(url)
    if parts.scheme not in ("http", "https") or not host:
        return url
    path = "/".join(map(_requote, parts.path.rstrip("/").split("/")))
    pairs = [pair.replace("+", " ").partition("=") for pair in parts.query.split("&") if pair]
    query = "&".join(
        _requote(name) + equals + _requote(value)
        for name, equals, value in sorted(pairs, key=lambda pair: _requote(pair[0]))
        if not _TRACKING.fullmatch(name)
    )
    return f"https://{f'[{host}]' if ':' in host else host}{port}{path}{'?' if query else ''}{query}"


def host_of(url: str) -> str:
    """The host in lower case, without `www.` or a port. Empty when the URL has none."""
    try:
        return (urlsplit(url.strip()).hostname or "").rstrip(".").removeprefix("www.")
    except ValueError:
        return ""


def ascii_host(host: str) -> str:
    """An international name has two spellings, and this is the one to compare."""
    try:
        return host.encode("idna").decode()
    except UnicodeError:
        return host


def is_web_url(url: str) -> bool:
    return url[:8].lower().startswith(("http://", "https://")) and bool(host_of(url))


def _requote(part: str) -> str:
    return quote(unquote_to_bytes(part.encode(errors="replace")), safe="")
