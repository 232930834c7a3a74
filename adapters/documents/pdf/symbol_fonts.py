"""Symbol and Wingdings keep their signs at the codes of letters, or at those codes in the private range."""

import re

DINGBATS = re.compile(r"Wingdings", re.IGNORECASE)
_PRIVATE = range(0xF020, 0xF100)

_SYMBOL = {
    **dict(enumerate(" !∀#∃%&∋()∗+,−./0123456789:;<=>?≅ΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ[∴]⊥_‾", 0x20)),
    **dict(enumerate("αβχδεφγηιϕκλμνοπθρστυϖωξψζ{|}∼", 0x61)),
    **dict(enumerate("€ϒ′≤/∞ƒ♣♦♥♠↔←↑→↓°±″≥×∝∂•÷≠≡≈…|—↵ℵℑℜ℘⊗⊕∅∩∪⊃⊇⊄⊂⊆∈∉∠∇®©™∏√⋅¬∧∨⇔⇐⇑⇒⇓◊⟨®©™∑", 0xA0)),
    0xF1: "⟩",
    0xF2: "∫",
}
_DINGBATS = {
    "": dict(
        zip(
            b"lnopqrx\xa7\xa8\xd8\xdf\xe0\xe1\xe2\xe7\xe8\xe9\xea\xfb\xfc\xfd\xfe",
            "●■☐☐☐☐☒▪☐➢←→↑↓←→↑↓✗✓☒☑",
            strict=True,
        )
    ),
    "2": dict(zip(b"OPQRST\xa3", "✗✓☒☑☒☒☐", strict=True)),
    "3": dict(zip(b"pq", "▲▼", strict=True)),
}


def sign_of(font: str, character: str) -> str:
    """An ornament with no meaning of its own reads as a bullet."""
    code = ord(character)
    if DINGBATS.search(font) and (code < 0x100 or code in _PRIVATE):
        return _DINGBATS["".join(re.findall(r"(?<=dings)\W?([23])", font))].get(code & 0xFF, "•")
    if "Symbol" in font and code in _PRIVATE:
        return _SYMBOL.get(code & 0xFF, "")  # The others are pieces of tall brackets.
    return character
