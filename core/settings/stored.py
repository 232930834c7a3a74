"""Settings that were recorded with a run, perhaps by a release that has more of them, or more choices."""

from collections.abc import Callable
from typing import Any

from pydantic import ValidationError

from longdive.core.settings import Settings

_UNKNOWN = object()


def known_settings(stored: Any) -> Any:
    """As much of each as this release understands. A choice that it does not have is read as the default.

    A user's own input never comes this way, so a typo is still refused.
    """
    if not isinstance(stored, dict) or _is_valid(stored):
        return stored
    fields = Settings.model_fields
    known = _known_part({name: value for name, value in stored.items() if name in fields}, _is_valid)
    return {name: known.get(name, fields[name].get_default()) for name in stored if name in fields}


def with_changes(stored: Any, read: Any, changed: Any) -> Any:
    """`stored` with what differs between `read` and `changed`, so that the parts which were not understood stay."""
    if read == changed:
        return stored
    if not (isinstance(stored, dict) and isinstance(read, dict) and isinstance(changed, dict)):
        return changed
    return {key: value for key, value in stored.items() if key not in read} | {
        key: with_changes(stored[key], read[key], value) if key in stored and key in read else value
        for key, value in changed.items()
    }


def _known_part(value: Any, is_valid: Callable[[Any], bool]) -> Any:
    """Lists and tables lose only their unknown entries: one new tool must not switch the disabled ones on."""
    if is_valid(value):
        return value
    if isinstance(value, list):
        return [item for item in value if is_valid([item])] or _UNKNOWN
    if not isinstance(value, dict):
        return _UNKNOWN

    def of_entry(key: str) -> Any:
        return _known_part(value[key], lambda part: is_valid({key: part}))

    kept = {key: part for key in value if (part := of_entry(key)) is not _UNKNOWN}
    return kept if kept or is_valid({}) else _UNKNOWN


def _is_valid(settings: Any) -> bool:
    try:
        Settings.model_validate(settings)
    except ValidationError:
        return False
    return True
