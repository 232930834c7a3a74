"""Dates as search services write them."""

from contextlib import suppress
from datetime import date, datetime
from email.utils import parsedate_to_datetime

from longdive.adapters.documents.draft import stated_date


def any_date(text: str) -> date | None:
    """ISO 8601, as in a mail header, or as "April 30, 2025". An age such as "3 days ago" is no date."""
    with suppress(ValueError, OverflowError):
        return parsedate_to_datetime(text).date()
    with suppress(ValueError):
        return datetime.strptime(text, "%B %d, %Y").date()
    return stated_date(text)
