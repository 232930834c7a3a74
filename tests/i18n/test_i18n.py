"""The catalogue of a report's fixed words."""

from string import Formatter
from typing import get_args

import pytest

from longdive.core.i18n import catalogue, language_code, phrase
from longdive.core.verdicts import Verdict


def placeholders(code):
    return {
        key: {name for _, name, _, _ in Formatter().parse(text) if name is not None}
        for key, text in catalogue()[code].phrases.items()
    }


def test_no_language_is_lost():
    assert catalogue().keys() >= {"en", "zh", "ja", "ko", "de", "fr", "es", "pt", "ru"}


@pytest.mark.parametrize("code", catalogue())
def test_a_language_has_every_phrase_with_the_same_placeholders(code):
    assert placeholders(code) == placeholders("en")
    assert all(text.strip() for text in catalogue()[code].phrases.values())
    assert len({phrase(code, verdict) for verdict in get_args(Verdict)}) == len(get_args(Verdict))


@pytest.mark.parametrize("code", catalogue())
def test_each_name_of_a_language_leads_to_it(code):
    assert {language_code(name.title()) for name in [code, *catalogue()[code].names]} == {code}
