import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from longdive.core.decoding import decode_text

FRENCH = "Le café coûte 3 € – “déjà” très cher.\n"
RUSSIAN = "Исследование продолжается после сбоя, и ни один вызов не оплачивается дважды.\n"
CHINESE = "研究任务在崩溃之后会继续运行，而且每一次调用都不会重复付费。我们在报告中引用证据。\n"
JAPANESE = "調査はクラッシュの後も続きます。同じ呼び出しに二度支払うことはありません。\n"
KOREAN = "연구는 장애가 발생한 뒤에도 계속되며 같은 호출에 두 번 비용을 내지 않습니다.\n"
POLISH = "Badanie trwa dalej po awarii, a żadne wywołanie nie jest opłacane dwa razy. Źródła są ważne.\n"


@pytest.mark.parametrize("text", [FRENCH, RUSSIAN, CHINESE, JAPANESE, "a=1\n"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "utf-16-le", "utf-16-be"])
def test_unicode_reads_with_or_without_a_mark(text, encoding):
    assert decode_text(text.encode(encoding)) == text


@pytest.mark.parametrize("declared", [None, "utf-8", "ISO-8859-1", "utf-16", "nonsense", "hex", "a\0b"])
@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (FRENCH, "cp1252"),
        (POLISH, "cp1250"),
        (RUSSIAN, "cp1251"),
        (RUSSIAN, "koi8-r"),
        (RUSSIAN, "cp866"),
        (CHINESE, "gbk"),
        (JAPANESE, "shift-jis"),
        (JAPANESE, "euc-jp"),
        (KOREAN, "euc-kr"),
        ("Výzkum běží dál i po pádu a žádné volání se neplatí dvakrát, což může pomoci.", "cp1250"),
        ('report_title = "研究报告"', "gbk"),
        ('report_title = "Отчёт о работе"', "cp1251"),
        ("«été» à l’île", "cp1252"),
        ("5 m³/h, 1ºC, ½¼¾", "cp1252"),
    ],
)
def test_code_pages_read_with_no_label_or_a_false_one(text, encoding, declared):
    assert decode_text(text.encode(encoding), declared) == text


@pytest.mark.parametrize(
    "text", ["café", "é", "Größe", "£5", "naïve", "¿Qué?", "it’s", "20 °C", "ação", "“ok”", "Þú ert hér"]
)
def test_short_western_text_is_not_taken_for_something_exotic(text):
    assert decode_text(text.encode("cp1252")) == text


@pytest.mark.parametrize(
    ("text", "label"),
    [("да", "windows-1251"), ("中文", "GB2312"), ("5 €", "iso-8859-15"), (JAPANESE, "iso-2022-jp")],
)
def test_a_true_label_settles_what_the_bytes_cannot(text, label):
    assert decode_text(text.encode(label), label) == text


def test_a_label_that_the_bytes_contradict_is_ignored():
    assert decode_text(CHINESE.encode(), "gbk") == CHINESE
    assert decode_text(FRENCH.encode("cp1252"), "shift_jis") == FRENCH
    assert decode_text(CHINESE.encode("gbk"), "windows-1251") == CHINESE


def test_stray_bytes_do_not_spoil_utf8():
    assert decode_text(CHINESE.encode() + b"it\x92s") == CHINESE + "it’s"
    assert decode_text("café, ".encode() + b"it\x92s") == "café, it’s"


def test_the_encoding_is_found_after_a_long_plain_start():
    text = "plain words\n" * 10_000 + RUSSIAN
    assert decode_text(text.encode("cp1251")) == text


def test_line_ends_become_lf_and_nuls_go():
    assert decode_text(b"one\r\ntwo\rth\0ree\n\0\0\0\0") == "one\ntwo\nthree\n"


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.binary(max_size=60), st.sampled_from([None, "gbk", "utf-7", "unicode_escape", "iso-2022-jp"]))
def test_any_bytes_give_text_that_can_be_stored(data, declared):
    assert not {0, 13} & set(decode_text(data, declared).encode())


def test_utf8_does_not_load_the_detector():
    code = "import sys, longdive.core.decoding as d; d.decode_text(b'\\xc3\\xa9'); print(*sys.modules)"
    assert b"charset_normalizer" not in subprocess.check_output([sys.executable, "-c", code])
