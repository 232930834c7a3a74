"""Every language has its own code and direction, whether or not Longdive has phrases for it."""

import pytest

from longdive.core.i18n import is_right_to_left, language_code, phrase
from longdive.core.text.languages import is_plainly_not_in, written_language

ARABIC = (
    "نقلت عبّارة أورفيك 412,000 راكب في عام 2025 عبر الخط الجديد، وهو أكبر عدد من الركاب منذ أن بدأت الخدمة."
)


@pytest.mark.parametrize(
    ("code", "names"),
    {
        "ar": ["Arabic", "Modern Standard Arabic", "Egyptian Arabic", "العربية", "ar-EG", "ara"],
        "he": ["Hebrew", "עברית", "he", "iw"],
        "fa": ["Persian", "Farsi", "Dari", "فارسی"],
        "ckb": ["Central Kurdish", "ckb"],
        "it": ["Italian", "italiano", "it_IT", "Italian, with English terms"],
        "vi": ["Vietnamese", "Tiếng Việt"],
        "hi": ["Hindi", "हिन्दी"],
        "id": ["Indonesian", "Bahasa Indonesia"],
        "pt": ["Brazilian Portuguese", "pt-BR"],
        "zh": ["Simplified Chinese", "Chinese (Traditional)", "zh-Hant"],
        "en": ["plain English", "as the question", "Elvish", "", "../../en"],
    }.items(),
)
def test_a_language_is_known_by_its_english_name_its_own_and_its_code(code, names):
    assert {name: language_code(name) for name in names} == dict.fromkeys(names, code)


def test_the_script_decides_the_direction():
    assert all(map(is_right_to_left, ["ar", "Hebrew", "fa", "Urdu", "Pashto", "Yiddish", "dv", "ckb"]))
    assert not any(map(is_right_to_left, ["en", "Chinese", "tr", "Hindi", "Elvish"]))


def test_a_language_with_no_phrases_gets_the_english_ones():
    assert phrase("Hebrew", "sources") == phrase("he", "sources") == "Sources"


def test_a_language_is_not_mistaken_for_another_of_its_script():
    assert not is_plainly_not_in(ARABIC, "Pashto")
    assert is_plainly_not_in(ARABIC, "Hebrew")


def test_an_arabic_report_that_was_stored_as_english_is_arabic():
    assert written_language("en", ARABIC) == "ar"
    assert written_language("en", "The ferry أورفيك carried more passengers than in the year before.") == "en"
