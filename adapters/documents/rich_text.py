"""Formatted text of office files as plain text."""

import re
from collections.abc import Iterable

# XML cannot hold these two characters, so no file's own text has them.
_RAISED = re.compile("\x01([^\x01\x02]*)\x02")
_ROMAN_DIGITS = ("", "I", "II", "III", "IV", "V", "VI", "VII", "VIII", "IX")
_MADE_UP = re.compile(r"automatically generated|AI-generated|^\S+\.\w{3,4}$|^\w:\\|://", re.IGNORECASE)
# Fonts that draw other signs in the places of letters. Files keep them at those places, or 0xF000 further on.
_FONTS = {
    "Symbol": dict(
        zip(
            'ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"$-@¢£¥¬\xad®¯°±²³´µ¶·¸¹º»ÎÖ×å',
            "ΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖαβχδεφγηιϕκλμνοπθρστυϖωξψζ∀∃−≅′≤∞←↑→↓°±″≥×∝∂•÷≠≡≈∈√⋅∑",
            strict=True,
        )
    ),
    "Wingdings": dict(zip("o¨ûüýþßàáâ", "☐☐✗✓☒☒←→↑↓", strict=True)),
}


def in_font(text: str, font: str | None) -> str:
    """The signs that a font shows for this text: "mg" is "μg" if the "m" is set in Symbol."""
    if not (signs := _FONTS.get(font or "")):
        return text
    letters = (chr(ord(sign) - 0xF000) if "\uf020" <= sign <= "\uf0ff" else sign for sign in text)
    # The digits and most of the punctuation of Symbol are what they seem.
    return "".join(
        signs.get(letter, letter if letter.isspace() or (font == "Symbol" and letter.isascii()) else "\ufffd")
        for letter in letters
    )


def raised(text: str) -> str:
    """Marks a superscript for `plain`, since one exponent may be split over several runs."""
    return f"\x01{text}\x02"


def plain(text: str) -> str:
    """A superscript gets a `^`, unless it is a sign or an ending such as "st"."""
    if "\x01" not in text:
        return text

    def written(match: re.Match[str]) -> str:
        inside = match[1].strip()
        if not any(map(str.isalnum, inside)) or (inside.isalpha() and len(inside) > 1):
            return match[1]
        runs_on = match.string[match.end() : match.end() + 1].isdigit()
        return match[1].replace(inside, f"^{inside}", 1) + (" " if runs_on else "")

    return _RAISED.sub(written, text.replace("\x02\x01", "")).replace("\x01", "").replace("\x02", "")


def in_one_cell(paragraphs: Iterable[str]) -> str:
    """A table's cell is one line, in which paragraphs must not run into each other."""
    lines = [line for paragraph in paragraphs for part in paragraph.split("\n\n") if (line := part.strip())]
    return " ".join(
        [*(f"{line};" if line[-1] not in ".,;:!?。" else line for line in lines[:-1]), *lines[-1:]]
    )


def picture(description: str) -> str:
    """What its author says that a picture shows. A program's guess or a file's name is left out."""
    description = description.strip()
    return f"(Picture: {description})" if description and not _MADE_UP.search(description) else ""


def numeral(count: int, first: str) -> str:
    """A list's counter in the series that begins with `first`: "a", "A", "i", "I" or "1"."""
    if first.lower() not in ("a", "i") or not 0 < count < 100:
        return str(count)
    if first.lower() == "a":
        return chr(ord(first) + (count - 1) % 26) * ((count + 25) // 26)
    tens, ones = divmod(count, 10)
    text = _ROMAN_DIGITS[tens].translate(str.maketrans("IVX", "XLC")) + _ROMAN_DIGITS[ones]
    return text.lower() if first == "i" else text
