"""The words of a caption or a note that say what a table's figures count: "in millions of euros"."""

import re

_LONGEST = 160

_MAGNITUDE = (
    r"(?:(?:thousand|[mb]illion|trillion|milliard|millier|lakh|crore)s?|mn|bn|mln|mio\.?|mrd\.?|tsd\.?|"
    r"tausend|millionen|milliarden|miles de millones|miles(?= de )|millones|milhares|milhões|migliaia|"
    r"milioni|miliardi|duizenden|miljoen(?:en)?|тыс(?:\.|яч\w*)|млн\.?|млрд\.?|миллион\w*|миллиард\w*)(?!\w)"
)
_CODE = (
    r"\b(?-i:USD|EUR|GBP|JPY|CNY|RMB|CHF|[CN]AD|AUD|NZD|[NSDI][OEKS]K|INR|BRL|RUB|KRW|HKD|SGD|ZAR|MXN|PLN)"
)
_SIGN = rf"(?:(?:US|[ACS]|HK|NZ)?[$€£¥₹]|{_CODE}|(?-i:\bRs\b)\.?)"
_MEASURE = (
    r"(?:(?:(?:US|U\.S\.|constant|current|\d{4}|metric|Swiss|Norwegian|Swedish|Danish|square|cubic) ){0,3}"
    r"(?:(?:euro|dollar|pound|franc|rupee|peso|ro?uble|cent|tonne|ton|barrel|hectare|gram|litre|liter|mile|"
    r"(?:kilo|centi|milli)?met(?:re|er)|kilogram|(?:milli)?second|minute|hour|percentage point|basis point)s|"
    r"euro|yen|yuan|kron[eo]r|sterling|руб(?:\.|лей)|(?-i:[kMGT]Wh?|kg|km|mg|ms|mm|cm|°[CF])))(?!\w)"
)
_PERCENT = r"(?:%|per ?cent(?:ages?)?\b|prozent\b|pourcentage\b|porcentaje\b|процентах\b)"
_ZEROS = r"(?:['’]000s?|000['’]?s)(?![\w,])"
# As in €m, USD '000, £000, kEUR and TEUR.
_SHORT = (
    rf"(?:{_SIGN} ?(?:in )?(?:{_MAGNITUDE}|{_ZEROS}|000\b|(?:mm?|k|b)\b)|"
    rf"\b(?-i:[kKTM](?:EUR|USD|CHF|SEK|NOK|€))(?!\w)|{_ZEROS}|"
    rf"\b{_MAGNITUDE} {_SIGN}(?!\w))"
)
_RATE = r"\bper (?:1[0,. ]*0|thousand|million)\b"
_WORD = r"[^\W\d][\w$-]*"
_NOT_A_NOUN = (
    r"(?!(?:and|or|for|in|by|at|to|as|on|of|is|are|was|were|unless|except|with|from|between|the|per|who|that|"
    r"which|\w+ing)\b)"
)
_NOUNS = rf"{_WORD}(?: {_NOT_A_NOUN}{_WORD}){{0,2}}"
_OF = rf"(?: (?:of |de |di |d['’])(?:the |all )?(?:{_SIGN}|{_MEASURE}|{_NOUNS})| {_SIGN}| {_MEASURE})?"
_EXCEPT = r"(?:,? (?:except|unless)\b[^.;:()]{1,60}(?<! ))?"
_IN = r"(?<!resulted )(?<!results )(?<!resulting )(?<!brought )(?<!brings )\b(?:in|en|em|в) "
_NO_NUMBER = r"(?<![\d.,])(?<!\d )"

# The longest patterns are slow to compile, so that is left to their first use.
_PHRASE = "(?i)" + "|".join(
    [
        r"(?:\bunits?|\bscale|\beinheit|\bunité|\bunidad|单位|單位|単位|단위) ?[:：] ?"
        r"(?:[^.;。；()（）|]|\.(?=\S))+",
        rf"{_IN}(?:{_SHORT}|{_MAGNITUDE}|{_PERCENT}|{_MEASURE}|{_SIGN}(?! ?\d)|1[,. ]?000s?\b){_OF}"
        rf"(?: per {_WORD})?{_EXCEPT}",
        r"\b(?:figures|amounts|values|numbers|data) (?:are|is) "
        r"(?:(?:given|shown|stated|presented|reported|expressed|measured) (?:in|as) |(?=mean|median|n \(|number))"
        rf"(?!{_MAGNITUDE}|{_SHORT}|{_MEASURE}|{_SIGN}|follows|the |an? )"
        r"(?:[^.;:,\d]|\.(?=\w)|9[059] ?%){1,70}(?!\w)",
        rf"(?:{_NO_NUMBER}|(?<=\b(?:19|20)\d\d )(?={_SIGN})){_SHORT}{_OF}{_EXCEPT}",
        rf"{_NO_NUMBER}\b{_MAGNITUDE} (?:of |de |d['’])?{_MEASURE}{_EXCEPT}",
        # In running text, "the percentage of" is seldom about the table.
        rf"(?:\bas (?:an? )?|^|(?<=[,:.] )|(?<=shows the )|(?<=gives the )|{_NO_NUMBER}(?=%)){_PERCENT} "
        rf"(?:of (?:the |all )?{_NOUNS}|change)",
        rf"{_NO_NUMBER}{_RATE}(?: {_NOT_A_NOUN}{_WORD})?",
        r"\b(?:1[89]|20)\d\d ?= ?100\b|[x×] ?1[,. ]?000\b",
        # Set off at the end of a caption, a word needs no "in".
        rf"(?:^|(?<=[,:–—-] ))(?:{_MAGNITUDE}|{_PERCENT}|{_MEASURE}|{_SIGN})(?: of {_WORD})?(?=[.:]?$)",
    ]
)
_BRACKETED = re.compile(
    r"(?P<count>\b(?:[nN]|[nN]umber|No\.) ?)?[(（\[](?P<words>[^()（）\[\]]{1,120})[)）\]]"
)
_FOOTNOTE_MARK = re.compile(r"\^\w|[*†‡]+")
_UNSPACED = r"[千万萬亿億][元円人吨噸]|百[万萬]|[천만억] ?원"
_ANY = (
    rf"(?i)\b{_MAGNITUDE}|{_SHORT}|(?<!\w){_SIGN}(?!\w)|\b{_MEASURE}|{_PERCENT}|{_RATE}|{_UNSPACED}|^0{{3}}$"
)
_MULTIPLE = rf"(?i)\b{_MAGNITUDE}|{_SHORT}|{_PERCENT}|{_RATE}|{_UNSPACED}|000"
_NOT_A_FIGURE = re.compile(rf"{_RATE}|\b(?:1[89]|20)\d\d\b|(?<![\d,.])000|{_ZEROS}", re.IGNORECASE)
_SUBJECT = re.compile(rf"(?:{_NOT_A_NOUN}\b{_WORD} ){{1,2}}(?:is |are )?$", re.IGNORECASE)


def scale_words(sentence: str) -> list[str]:
    """Only those words, since they are shown where the rest of a private document is not."""
    sentence = " ".join(sentence.split())
    # A footnote's scale holds only for the cells that have its mark.
    mark = footnote[0].strip() if (footnote := _FOOTNOTE_MARK.match(sentence)) else ""
    sentence = sentence.removeprefix(mark).lstrip()
    found = {
        match.span(): match[0] if match["count"] else match["words"]
        for match in _BRACKETED.finditer(sentence)
        if names_a_unit(match["words"])
    }
    for match in re.finditer(_PHRASE, sentence):
        touched = [(start, end) for start, end in found if start < match.end() and match.start() < end]
        if all(match.start() < start and end <= match.end() for start, end in touched):
            found = {span: words for span, words in found.items() if span not in touched}
            found[match.span()] = match[0]
    phrases, position = [], 0
    for (start, end), words in sorted(found.items()):
        # Of several scales, each needs the name of what it counts.
        subject = _SUBJECT.search(sentence[max(position, start - 60) : start]) if len(found) > 1 else None
        phrases.append(f"{subject[0] if subject else ''}{words.strip()}"[:_LONGEST])
        position = end
    return [f"{mark} {words}".lstrip() for words in phrases]


def names_a_unit(cell: str) -> bool:
    """Whether a cell gives a unit or a scale, and no amount."""
    return bool(re.search(_ANY, cell)) and not any(map(str.isdigit, _NOT_A_FIGURE.sub("", cell)))


def multiplies(words: str) -> bool:
    """Whether they change the size of a figure, as "thousands" and "%" do and "euros" does not."""
    return re.search(_MULTIPLE, words) is not None
