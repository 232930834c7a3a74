"""Bytes to text, however the file was saved and whatever its label says."""

import codecs
import re
import unicodedata
from contextlib import suppress

_MARKS = {  # UTF-32's little-endian mark starts with UTF-16's, so it comes first.
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
# Rare code pages are left out, because on a short sample they win by chance. Ties go to the earlier.
_COMMON = [
    *("cp1252", "cp1250", "cp1251", "koi8_r", "cp866", "gb18030", "cp932", "big5", "euc_jp", "cp949"),
    *("iso8859_2", "cp1253", "cp1254", "cp1255", "cp1256", "cp874", "utf_16_le", "utf_16_be"),
]
# What a label means in practice: writers use the larger Windows set under the standard's name.
_SUPERSETS = {"gb2312": "gb18030", "gbk": "gb18030", "shift_jis": "cp932", "euc_kr": "cp949"}
_DEFAULT_LABELS = ("ascii", "iso8859-1", "cp1252", "utf", "unicode", "raw", "punycode", "idna")
# These character sets keep punctuation and the characters in daily use in blocks of their own.
_EVERYDAY = {
    "gb18030": [(0xA1A1, 0xA3FE), (0xB0A1, 0xD7FE)],
    "cp932": [(0x8140, 0x8396), (0x889F, 0x9872)],
    "big5": [(0xA140, 0xA1FE), (0xA440, 0xC67E)],
    "euc_jp": [(0xA1A1, 0xA5FE), (0xB0A1, 0xCFFE)],
    "cp949": [(0xA1A1, 0xA1FE), (0xB0A1, 0xC8FE)],
}
_SIGNS = "‘’“”„«»–—…•€£°©®§№¿¡\xa0"
_WORD = re.compile(r"[^\W\d_]+")
_NOT_SMALL = bytes(range(9, 256))
_SAMPLE_BYTES = 65_536
_STRAYS = {0xDC00 + byte: bytes([byte]).decode("cp1252", "replace") for byte in range(128, 256)}
_NOT_WESTERN = re.compile(r"[\0-\x08\ufffd]|[ìù][a-zž]|[a-z][£¥³¹º¼¾¿±¶ƒ][a-z]|[^\0-\x7f‘’“”«»–—…•\xa0]{4}")


def decode_text(data: bytes, declared: str | None = None) -> str:
    """The text with LF line ends and no NULs. `declared` is believed only where the bytes allow it."""
    text = _decode(data, _codec(declared)).replace("\0", "").lstrip("\ufeff")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _decode(data: bytes, declared: str | None) -> str:
    if wide := _wide_encoding(data):
        return data.decode(wide, "replace")
    data = data.removeprefix(codecs.BOM_UTF8)
    if declared and declared.startswith("iso2022") and data.isascii():
        return data.decode(declared, "replace")
    with suppress(UnicodeDecodeError):
        return data.decode()
    text = data.decode("utf-8", "surrogateescape")
    strays = len(data) - len(data.decode("utf-8", "ignore").encode())
    whole = len(text) - len(text.encode("ascii", "ignore")) - strays
    if whole > 2 * strays:
        return text.translate(_STRAYS)
    # The sample starts at the line where the encoding first matters.
    first = next(re.finditer(rb"[\x80-\xff]", data)).start()
    start = max(data.rfind(b"\n", 0, first), first - 1000, 0) // 2 * 2
    sample = data[start : start + _SAMPLE_BYTES]
    if len(sample) == _SAMPLE_BYTES:
        sample = sample[: sample.rfind(b"\n") + 1 or None]
    if declared and _reads_as(sample, declared):
        return data.decode(declared, "replace")
    if whole >= strays and _is_western(text[:_SAMPLE_BYTES].translate(_STRAYS)):
        return text.translate(_STRAYS)
    western = _is_western(sample.decode("cp1252", "replace"))
    return data.decode("cp1252" if western else _guess(sample), "replace")


def _codec(label: str | None) -> str | None:
    """The codec a label names, or None if it is unknown or one that servers send without looking."""
    try:
        name = codecs.lookup((label or "").strip("\"' ")).name
        b"a".decode(name, "replace")
    except (LookupError, ValueError):
        return None
    if name.startswith(_DEFAULT_LABELS) and not re.fullmatch(r"iso8859-1\d", name):
        return None
    return _SUPERSETS.get(name, name)


def _wide_encoding(data: bytes) -> str | None:
    for mark, encoding in _MARKS.items():
        if data.startswith(mark):
            return encoding
    # Without a mark, alphabetic scripts show as a very small number in every other byte.
    head = data[:4096]
    even, odd = (len(head[lane::2].translate(None, _NOT_SMALL)) for lane in (0, 1))
    if max(even, odd) > max(1, len(head) / 6) and max(even, odd) > 4 * min(even, odd):
        return "utf-16-le" if odd > even else "utf-16-be"
    return None


def _is_western(text: str) -> bool:
    """Whether accents and signs lie thinly among plain letters, as they do in Western languages."""
    unusual = sum(char.isalpha() and not char.isascii() for char in text)
    return unusual <= max(3, 0.3 * len(text)) and len(_NOT_WESTERN.findall(text)) <= unusual // 50


def _reads_as(sample: bytes, encoding: str) -> bool:
    from charset_normalizer.md import mess_ratio

    text = sample.decode(encoding, "replace")
    # A few characters are too few to be judged a mess.
    return text.count("\ufffd") <= len(text) // 200 and (len(text) < 16 or mess_ratio(text) < 0.2)


def _guess(sample: bytes) -> str:
    from charset_normalizer import from_bytes

    # The detector judges by letter frequencies, which say little about a few words. Their shapes say more.
    matches = from_bytes(sample, cp_isolation=_COMMON, threshold=1, preemptive_behaviour=False)
    scores = {
        encoding: _plausibility(str(match), encoding) + (match.coherence - match.chaos) / 4
        for match in matches
        for encoding in match.could_be_from_charset
    }
    return max(_COMMON, key=lambda encoding: round(scores.get(encoding, -1), 2))


def _plausibility(text: str, encoding: str) -> float:
    """The share of non-ASCII characters that stand as they would in real writing."""
    text = text[:4096]
    unusual = [char for char in text if not char.isascii()]
    if encoding.startswith("utf_16"):
        # Any two bytes make some Chinese character, so ask for what other encodings give no cause for.
        good = len(unusual) * float(any(mark in text for mark in "\n 、。"))
    elif ranges := _EVERYDAY.get(encoding):
        codes = [int.from_bytes(char.encode(encoding, "replace")) for char in unusual]
        good = sum(any(low <= code <= high for low, high in ranges) for code in codes)
    else:
        good = sum(char in _SIGNS for char in unusual) + sum(map(_word_score, _WORD.findall(text)))
    return good / max(1, len(unusual))


def _word_score(word: str) -> float:
    """Misread bytes give words that mix scripts or cases, or Latin ones with accents where none go."""
    letters = [char for char in word if char.isalpha()]
    unusual = sum(not char.isascii() for char in letters)
    scripts = {unicodedata.name(char, "?").split()[0] for char in letters}
    if (
        len(scripts) > 1
        or re.search("[ìù][a-zž]", word)
        or (scripts == {"LATIN"} and unusual == len(letters) > 1)
    ):
        return 0
    if word[1:] == word[1:].lower():
        return unusual
    return unusual / 2 if word.isupper() else 0
