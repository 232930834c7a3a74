"""The stretches that run against the text around them, such as a Latin name in Arabic. A NUL ends any.

Left to Unicode's own rules, a date, a minus sign, a list of names and a citation after one stand in the wrong order.
"""

import re

_RTL = "\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc"
RTL_LETTER, LTR_LETTER = re.compile(f"[{_RTL}]"), re.compile(rf"[^\W\d_{_RTL}]")
RTL_STRETCH = re.compile(rf"[{_RTL}](?:[\W\d]*[{_RTL}])*")
_CHARACTER = rf"[^\s\0{_RTL}()\[\]“”«»\"]"
_WORD = rf"(?=[\w$€£¥@#./~+−-]){_CHARACTER}*"
_BRACKETED = rf"\([^()\0{_RTL}]*\)"
# A name goes on over spaces, but not into the next sentence, or into an amount that belongs to the words after it.
_NAME = (
    rf"(?={_CHARACTER}{{0,20}}?{LTR_LETTER.pattern}){_WORD}"
    rf"(?: ?{_BRACKETED}|(?<![a-z]{{5}}\.)[ \xa0](?!\d+,\d{{3}}|[\d.]+%)(?:[&=×+–-] )?{_WORD})*(?<![.,:;!?\s-])"
)
_SIGNED = r"(?<![\w.])(?:\d{4}-\d\d(?:-\d\d)?|(?:[−+$€£¥-]{1,2}\d[\d.,]*(?<![.,])%?)|\d[\d.,]{0,30}%)"
LTR_STRETCH = re.compile(f"{_NAME}|{_SIGNED}")
