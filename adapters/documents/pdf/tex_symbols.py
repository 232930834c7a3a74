"""TeX's mathematical fonts often do not say which characters they hold. Their order is fixed, so the code tells."""

import re

MATH_FONT = re.compile(r"CMMI|CMB?SY|CMEX|MS[AB]M|Math|EU[FRS][MB]|rsfs|(?:tx|px)(?:mi|sy|ex)|MT(?:MI|SY|EX)")
UNKNOWN = "\ufffd"

_SYMBOLS = (
    "−·×∗÷⋄±∓⊕⊖⊗⊘⊙◯∘•≍≡⊆⊇≤≥⪯⪰∼≈⊂⊃≪≫≺≻←→↑↓↔↗↘≃⇐⇒⇑⇓⇔↖↙∝′∞∈∋△▽\u0338|∀∃¬∅ℜℑ⊤⊥"
    "ℵABCDEFGHIJKLMNOPQRSTUVWXYZ∪∩⊎∧∨⊢⊣⌊⌋⌈⌉{}⟨⟩|‖↕⇕∖≀√⨿∇∫⊔⊓⊑⊒§†‡¶♣♢♡♠"
)
_ITALICS = (
    "ΓΔΘΛΞΠΣΥΦΨΩαβγδϵζηθικλμνξπρστυϕχψωεϑϖϱςφ↼↽⇀⇁  ▷◁0123456789.,</>⋆"
    "∂ABCDEFGHIJKLMNOPQRSTUVWXYZ♭♮♯⌣⌢ℓabcdefghijklmnopqrstuvwxyzıȷ℘\u20d7⁀"
)
# A tall bracket is built of pieces. Its top stands for it, and the others for nothing.
_LARGE = (
    "()[]⌊⌋⌈⌉{}⟨⟩|‖/\\()()[]⌊⌋⌈⌉{}⟨⟩/\\()[]⌊⌋⌈⌉{}⟨⟩/\\/\\()[]    {}      "
    "    ⟨⟩⨆⨆∮∮⨀⨀⨁⨁⨂⨂∑∏∫⋃⋂⨄⋀⋁∑∏∫⋃⋂⨄⋀⋁∐∐ˆˆˆ˜˜˜[]⌊⌋⌈⌉{}√√√√√  ‖↑↓    ⇑⇓"
)
_AMS = {0x03: "□", 0x04: "■", 0x2C: "≜", 0x2E: "≲", 0x26: "≳", 0x36: "⩽", 0x3E: "⩾", 0x58: "✓"}
_BLACKBOARD = {ord(plain): double for plain, double in zip("CHNPQRZE?", "ℂℍℕℙℚℝℤ𝔼∅", strict=True)}
_FONTS = (
    (re.compile(r"CMB?SY|MathSymbols|[tp]xsy(?![a-c])"), dict(enumerate(_SYMBOLS))),
    (re.compile(r"CMMI|MathItalic|[tp]xmi(?!a)"), dict(enumerate(_ITALICS))),
    (re.compile(r"CMEX|MathExtension|[tp]xex(?!a)"), dict(enumerate(_LARGE))),
    (re.compile(r"MSAM|[tp]xsya"), _AMS),
    (re.compile(r"MSBM|[tp]xsyb"), _BLACKBOARD),
)


def tex_symbol(font: str, code: int) -> str:
    symbols = next((symbols for name, symbols in _FONTS if name.search(font)), {})
    return symbols.get(code, UNKNOWN).strip()


def hangs(font: str, text: str) -> bool:
    """Large signs and the root hang from their baseline, so that it says nothing of the line they stand in."""
    return text == "√" or _FONTS[2][0].search(font) is not None
