"""Why a connection could not be made, and what to do about it.

The clients differ in their exceptions, and two are written in Rust and give only text. So the words of the whole
chain are read, and never repeated: they can hold a header or a proxy's password.
"""

import ipaddress
import os
import re
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import urlsplit
from urllib.request import getproxies_environment, proxy_bypass

from longdive.core.errors import TransientError, UserActionRequired


class Fault(NamedTuple):
    cause: str  # A clause about the service.
    fix: str = (
        ""  # A sentence. Empty where it is the service's address, or the service, that must be seen to.
    )
    lasts: bool = False  # Until the user acts.


UNTRUSTED = Fault(
    "its certificate is not trusted",
    "Export SSL_CERT_FILE in the shell as the path of a PEM file with the authority that signed it.",
    lasts=True,
)
_OUT_OF_DATE = Fault(
    "its certificate has expired or is not valid yet",
    "Check this machine's clock, or have the certificate renewed.",
    lasts=True,
)
_OTHER_HOST = Fault(
    "its certificate is for another host",
    "Use the name that the certificate has, or sign in to the network if it asks for that.",
    lasts=True,
)
_NO_TLS = Fault("it does not speak TLS", "Use its address without TLS, or the port that has TLS.", lasts=True)

_BAD_CERTIFICATE = re.compile(
    r"CertVerificationError|certificate verify failed|[Ii]nvalid( peer c|C)ertificate"
)
_CERTIFICATES = {
    _OTHER_HOST: r"mismatch|not ?valid ?for ?name|name does not match",
    _OUT_OF_DATE: r"expired|not yet valid|not ?valid ?yet",
}
_NETWORK = {
    Fault("its host was not found"): r"gaierror|DNSError|dns error|failed to lookup address",
    Fault("it refuses the connection"): r"Connection ?Refused",
    Fault("it does not answer"): r"ConnectTimeout",
    Fault("the connection failed"): r"ConnectError|ProxyError",
}
_PROXY_ANSWER = re.compile(
    r"(?:ProxyError:|Tunnel connection failed:|proxy CONNECT failed: HTTP/\S+) (\d{3})\b"
)


def connection_failure(
    error: BaseException, service: str, fix: str, *, proxy_variable: str | None = None
) -> TransientError | UserActionRequired | None:
    """The failure to raise, or None if a connection was made. Nothing was sent, so nothing was billed.

    `fix` is the service's own advice, for when neither a certificate nor a proxy is at fault.
    """
    if not (fault := connection_fault(error, proxy_variable=proxy_variable)):
        return None
    message = f"{service} cannot be reached: {fault.cause}. {fault.fix or fix}"
    return UserActionRequired(message, need="setup") if fault.lasts else TransientError(message)


def connection_fault(error: BaseException, *, proxy_variable: str | None = None) -> Fault | None:
    """`proxy_variable` names the proxy that was used, and is empty for none. Unset, the failed request tells."""
    chain = list(_chain(error))
    # Without addresses, which can hold a query.
    said = re.sub(r"\w+://\S+", "", "\n".join(f"{type(link).__name__}: {link}" for link in chain))
    if _BAD_CERTIFICATE.search(said):
        return _first(_CERTIFICATES, said) or UNTRUSTED
    if proxy_variable is None:
        proxy_variable = next((proxy_variable_for(url) for link in chain if (url := _url(link))), "")
    proxy = f"the proxy in {proxy_variable}" if proxy_variable else "the system's proxy"
    check = f"Check {proxy_variable or 'its settings'}, or name the host in NO_PROXY."
    if answer := _PROXY_ANSWER.search(said):
        if (status := answer[1]) == "407":
            fix = f"Give {proxy_variable or 'HTTPS_PROXY'} the right one, as http://USER:PASSWORD@HOST:PORT."
            return Fault(f"{proxy} wants a login", fix, lasts=True)
        cause = f"{proxy} refuses to connect to it (HTTP {status})"
        return Fault(cause, check, lasts=status in ("401", "403", "405"))
    if re.search(r"WRONG_VERSION_NUMBER|RECORD_LAYER_FAILURE|InvalidContentType", said):
        return _NO_TLS._replace(fix=f"{_NO_TLS.fix} {check}") if proxy_variable else _NO_TLS
    fault = _first(_NETWORK, said)
    return Fault(f"{proxy} gives no connection", check) if fault and proxy_variable else fault


def proxy_variable_for(url: str) -> str:
    """The variable whose proxy a request for this address goes through. Empty for none."""
    parts, proxies = urlsplit(url), getproxies_environment()
    scheme = next((scheme for scheme in (parts.scheme, "all") if scheme in proxies), None)
    if not scheme or is_this_machine(host := parts.hostname or "") or proxy_bypass(host):
        return ""
    return name if os.environ.get(name := f"{scheme}_proxy") else name.upper()


def is_this_machine(host: str) -> bool:
    """No proxy gets what is meant for it."""
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")
    return address.is_loopback or address.is_unspecified


def _first(patterns: dict[Fault, str], said: str) -> Fault | None:
    return next((fault for fault, pattern in patterns.items() if re.search(pattern, said, re.I)), None)


def _url(error: BaseException) -> str:
    try:
        return str(getattr(getattr(error, "request", None), "url", ""))
    except RuntimeError:  # As httpx2 says that it has no request.
        return ""


def _chain(error: BaseException) -> Iterator[BaseException]:
    """Also the links that `from None` hides, as httpcore2's pool does with the true cause."""
    left, seen = [error], set()
    while left:
        if id(link := left.pop()) not in seen:
            seen.add(id(link))
            yield link
            if earlier := link.__cause__ or link.__context__:
                left.append(earlier)
            if isinstance(link, BaseExceptionGroup):
                left += link.exceptions
