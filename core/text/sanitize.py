"""Text for messages: printable, on one line, and with its plurals right."""

import re

_UNPRINTABLE = re.compile(
    r"\x1b\[[0-9;?]{0,32}[@-~]|"
    "[\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\u061c\u200b\u200e\u200f\u202a-\u202e\u2066-\u2069\ufeff\ud800-\udfff]"
)


def printable(text: str) -> str:
    """Without control, escape and bidi-override characters and lone surrogates; white space stays."""
    return _UNPRINTABLE.sub("", text)


def encodable(text: str) -> str:
    """Half of a surrogate pair, which JSON escapes and PDFs can yield, has no UTF-8 form."""
    return text.encode(errors="replace").decode()


def cause_of(error: Exception) -> str:
    """For the middle of a message: an OSError's words come without their number and path."""
    return one_line(getattr(error, "strerror", None) or str(error)).rstrip(".")


def one_line(text: str, limit: int | None = None) -> str:
    """Printable text on one line, of at most `limit` characters with the ellipsis."""
    line = " ".join(printable(text).split())
    if limit is None or len(line) <= limit:
        return line
    return line[: limit - 1].rstrip() + "…" if limit > 0 else ""


def dollars(amount: float) -> str:
    return f"${amount:.4f}" if 0 < amount < 0.01 else f"${amount:,.2f}"


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"
