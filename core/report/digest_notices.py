"""The lines by which a digest says that it is one."""

from longdive.core.i18n import phrase


def digest_notices(language: str) -> list[str]:
    return [phrase(language, key) for key in ("digest_no_model", "digest_budget", "digest_unavailable")]
