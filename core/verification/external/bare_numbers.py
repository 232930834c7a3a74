"""Citation numbers that were raised once, and stand level with the text after an export: "granite.1".

One such number looks like any other. So a form counts only if the report has the habit of it, and a number only
if it is in the list of sources and the word before it takes no number. Where the habit is strong, a doubtful
number counts too if the citations around it vouch for it.
"""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

from longdive.core.text.stopwords import FUNCTION_WORDS
from longdive.core.verification.dates import MONTHS

_NUMBERS = re.compile(r"(?<![\d^])[1-9]\d{0,2}(?:(?:, ?|[–-])[1-9]\d{0,2}(?!\d))*(?![\d%]|[.,:]\d|[A-Za-z_])")
_WORD_BEFORE = re.compile(r"[^\W_]*\Z")
_CLOSERS = (")", "]", '"', "”", "’", "»", "*", "%", "）", "」", "\x1a")
_CLAUSE_END = re.compile(r"[*_]*(?:[,;:，；、—]|(?P<stop>[.!?。](?!\w)|。)|\)| *\|| *$| [–—] )")
_GOES_ON = re.compile(
    r" (?:and|or(?! (?:more|less|fewer|so)\b)|but|while|whereas|which|into|is|are|was|were|has|have) (?![\d$€£])"
)
_LINKS_ON = re.compile(
    r" (?:to|with|that|by|for|from|as|can|may|(?:suggest|show|indicate)s?) [a-z]{3}| \([A-Za-z]"
)
_NUMBERED_THINGS = """step phase stage level tier grade class type group part chapter section page line item number no
    figure fig table tab eq equation appendix article art clause paragraph rule version release model option case
    round week day month year quarter age floor room gate platform route zone size rank index score value count
    factor order degree power base column row layer epoch scenario category volume vol issue season episode scope
    p pp v ch sec ver rev approx ca vs nr"""
_BEFORE_AMOUNTS = """reach reaches reaching exceed exceeds exceeding hit hits hitting total totals totalling
    totaling equal equals scores scoring averages averaging numbers costs cost add adds adding return returns
    get gets got give gives gave take takes took hold holds held carry carries need needs make makes made sold
    won lost bought built become becomes became remain remains say says said plus minus times around about
    roughly nearly almost approximately exactly only just least most over under below above near versus per
    between within until through another all top first last next now still even turn turns turning late early"""
_NUMBERED = frozenset(_NUMBERED_THINGS.split())
_TAKES_A_NUMBER = _NUMBERED.union(_BEFORE_AMOUNTS.split(), MONTHS)
_ABBREVIATIONS = frozenset("no fig figs tab eq art vol p pp v ch sec ver rev approx ca vs nr".split())  # noqa: SIM905
_ENDS_IN_A_NUMBER = frozenset("log web base utf sha python oauth int float html ipv gzip sqlite".split())  # noqa: SIM905
_LOOK_BACK = 40
_STRONG_HABIT = 5
_NEARBY_CHARS = 2000
_SKIPPED = 3  # An export shows only the first number of each group, so new numbers come with gaps.

Form = Literal["after stop", "joined", "apart", "apart before stop"]


class BareNumber(NamedTuple):
    """It spans the space before it too."""

    start: int
    end: int
    numbers: str
    form: Form
    is_clear: bool  # It shows a habit. Others only follow one.
    is_doubtful: bool = False  # It may well be part of a name, or an amount.


def find_bare_numbers(prose: str, titles: str, is_listed: Callable[[str], bool]) -> list[BareNumber]:
    """`prose` is masked. `titles` are those of the sources, which show that "Web3" is a name."""
    finder = _Finder(prose, titles)
    seen = [number for line in re.finditer(r"(?m)^(?!#).+", prose) for number in finder.in_line(line)]
    found = [number for number in seen if not number.is_doubtful and is_listed(number.numbers)]
    clear = Counter(number.form for number in found if number.is_clear)

    def is_habit(form: Form) -> bool:
        if clear[form] * _STRONG_HABIT**2 < clear.total():  # A stray name such as "conv1" is no habit.
            return False
        if form != "apart before stop" and clear[form]:
            return True
        # Lists are numbered in the order of citing, so a report that cites at all cites the first entry.
        cited = {number.numbers for number in found if number.form == form}
        starts = any(re.match(r"1\b", first) for first in cited) or len(cited) >= _STRONG_HABIT
        return form != "after stop" and len(cited) > 1 and starts

    after, joined = is_habit("after stop"), is_habit("joined")
    before = is_habit("apart before stop") and clear["apart before stop"] > 2 * (
        clear["after stop"] + clear["joined"]
    )

    def counts(number: BareNumber) -> bool:
        if number.form in ("joined", "after stop"):
            return (joined if number.form == "joined" else after) or ((joined or after) and number.is_clear)
        return before or (after and number.form == "apart")

    sure = list(filter(counts, found))
    ending = [number for number in seen if number.form == "after stop" and number.is_clear]
    # Its list may be cut short, or missing.
    unlisted = [n for n in ending if not is_listed(n.numbers)] if len(ending) >= _STRONG_HABIT else []
    doubtful = [n for n in seen if n.is_doubtful and counts(n) and is_listed(n.numbers)]
    vouched = [n for n in doubtful if _is_vouched_for(n, sure)] if len(sure) >= _STRONG_HABIT else []
    return sorted([*sure, *unlisted, *vouched])


def _is_vouched_for(number: BareNumber, sure: Sequence[BareNumber]) -> bool:
    """It is the next new number, or is cited elsewhere too: nearby, if it stands in mid-sentence."""

    def values(numbers: Iterable[BareNumber]) -> set[int]:
        return {int(value) for number in numbers for value in re.findall(r"\d+", number.numbers)}

    own = min(values([number]))
    highest = max(values(other for other in sure if other.start < number.start), default=0)
    reach = _NEARBY_CHARS if number.form == "apart" else math.inf
    near = values(other for other in sure if abs(other.start - number.start) < reach)
    return own in near or highest < own <= highest + _SKIPPED


class _Finder:
    def __init__(self, prose: str, titles: str) -> None:
        self.words = Counter(re.findall(r"[^\W_]+", prose))
        self.in_titles = set(re.findall(r"[^\W_]+", titles.lower()))
        self.mid_clause = set(re.findall(r"\b[^\W_]+\d(?= [a-z]|-)", prose))
        self.numbered = Counter(re.findall(r"([^\W\d_]+)[ -]?\d", prose))
        self.names = set(re.findall(r"[^\W\d_]+ \d+", titles))
        self.names |= set(re.findall(r"\b[A-Z]\w+ \d+(?= [A-Z]|-|['’]s)", prose))

    def in_line(self, line: re.Match[str]) -> Iterator[BareNumber]:
        text, amount_end = line[0], -1
        for match in _NUMBERS.finditer(text):
            start, numbers = match.start(), match[0]
            is_whole = _CLAUSE_END.match(text, match.end()) or text[match.end() :][:2].lstrip().isupper()
            numbers = numbers if is_whole else numbers.partition(", ")[0]  # As in "granite1, 20 ships".
            before, after = text[max(0, start - _LOOK_BACK) : start], text[start + len(numbers) :][:60]
            if before.endswith(" "):
                # In "it had 2, and the barge 1", the first amount shows that the second is one too.
                is_parallel = amount_end >= 0 and not re.search(r"[.!?|]", text[amount_end:start])
                found = None if is_parallel else _apart(before[:-1], after)
                amount_end = match.end() if not found and _CLAUSE_END.match(after) else amount_end
            elif re.search(r"[.!?。！？,;，；][\"”’)*]*\Z", before):
                found = _after_stop(before, after, in_paragraph=text[0].isalpha() and ". " in text)
            else:
                found = self._joined(before, numbers, after)
            at = line.start() + start
            place = at - before.endswith(" "), at + len(numbers), numbers
            if found:
                yield BareNumber(*place, *found)
            elif form := self._doubtful(before, numbers, after):
                yield BareNumber(*place, form, is_clear=False, is_doubtful=True)

    def _doubtful(self, before: str, numbers: str, after: str) -> Form | None:
        """As in "the Gutter 1." and "(such as eucalyptus 10)"."""
        word, end = _last_word(before.removesuffix(" ")), _CLAUSE_END.match(after)
        if not word.isalpha() or len(word) < 2 or _is_function_word(word):
            return None
        if word.lower() in _TAKES_A_NUMBER and (before.endswith(" ") or not word.islower()):
            return None
        if not (end or _GOES_ON.match(after) or _LINKS_ON.match(after)) or re.match(r":|, \d", after):
            return None
        # A name mostly has its number with it.
        is_name = not word.islower() and self.numbered[word] > max(1, self.words[word] / 2)
        if is_name or f"{word} {numbers}" in self.names or word.lower() in _ENDS_IN_A_NUMBER:
            return None
        if before.endswith(" "):
            return "apart before stop" if end and end["stop"] else "apart"
        whole = word + numbers
        is_word = len(word) > 3 or before.endswith(f".{word}")
        return (
            "joined"
            if is_word and whole.lower() not in self.in_titles and whole not in self.mid_clause
            else None
        )

    def _joined(self, before: str, numbers: str, after: str) -> tuple[Form, bool] | None:
        word, ends_clause = _last_word(before), _CLAUSE_END.match(after) is not None
        if not word:
            closes = before.endswith(_CLOSERS) and not re.search(r"(?:^|[\s(|])[\"*]+\Z|\d\*\Z", before)
            return ("joined", False) if closes and ends_clause else None
        whole = word + re.split(r"\D", numbers)[0]
        if whole.lower() in self.in_titles or word.lower() in _ENDS_IN_A_NUMBER:
            return None
        if not word[-1].islower() and not word[-1].isupper():  # A script with no spaces or capitals.
            return ("joined", False) if ends_clause and word[-1] not in "为是到至达第约了有" else None
        if word.islower() and word.isalpha() and len(word) > 2 and word not in _NUMBERED:
            if whole in self.mid_clause and self.words[whole] > 1 and not self.words[word]:
                return None
            return ("joined", ends_clause) if ends_clause or _starts_phrase(after) else None
        # CO2 and Llama3 are names, unless the report also has the word alone.
        is_word = len(word) > 2 and (self.words[word] or (word.istitle() and self.words[whole] == 1))
        return ("joined", False) if is_word and ends_clause and whole not in self.mid_clause else None


def _after_stop(before: str, after: str, *, in_paragraph: bool) -> tuple[Form, bool] | None:
    stem = before.rstrip('"”’)*')
    stop, stem = stem[-1], stem[:-1]
    word = _last_word(stem)
    if stop in "。！？":
        return ("after stop", True) if not after.strip() or after[0] == " " else None
    if not re.match(r"\s|$|[*_]+(?:\s|$)" + ("|[.,]" if word == "al" else ""), after):
        return None
    if not word[-1:].isdigit():
        if (stop == "." and word.lower() in _ABBREVIATIONS) or not (word or stem.endswith(_CLOSERS)):
            return None
        return None if stop in "，；" else ("after stop", stop in ".!?" and len(word) != 1)
    # After a figure it looks like a decimal, but for the sentence that then has no stop.
    following = re.match(r" +([A-Z][a-z]*)\b", after)
    if stop != "." or not (following or not after.strip()):
        return None
    if re.search(r"(?<![\d.,$€£])(?:1[5-9]|20)\d\d\Z", stem):
        return "after stop", True
    figure = re.search(r"(\w*) ?[$€£~]?\d[\d,]*(\.\d+)?\Z", stem)
    if not figure or not figure[1].islower() or figure[1] in _NUMBERED:
        return None
    opens = following and (figure[2] or following[1].lower() in FUNCTION_WORDS["en"])
    return ("after stop", False) if opens or (not following and in_paragraph) else None


def _apart(before: str, after: str) -> tuple[Form, bool] | None:
    end, word = _CLAUSE_END.match(after), _last_word(before)
    if not (end or _GOES_ON.match(after)) or re.match(r"[:)]|, \d", after):
        return None
    if word:
        is_year = re.search(r"\b(?:in|since|by|of|until) (?:1[5-9]|20)\d\d\Z", before)
        is_plain = word.isalpha() and word.islower() and len(word) > 2 and not word.endswith("ed")
        is_function = _is_function_word(word)
        if not (is_year or is_plain) or is_function or {word, word.removesuffix("s")} & _TAKES_A_NUMBER:
            return None
    elif not before.endswith(_CLOSERS) or re.search(r"[:：=]\W*\Z|^\W*\Z|\w\*\*\Z", before):
        return None
    return "apart before stop" if end and end["stop"] else "apart", bool(end)


def _starts_phrase(after: str) -> bool:
    """Before a noun, as in "my2 cents", a number counts it."""
    word = re.match(r" (\w+)", after)
    return word is not None and _is_function_word(word[1])


def _is_function_word(word: str) -> bool:
    return any(word.lower() in common for common in FUNCTION_WORDS.values())


def _last_word(text: str) -> str:
    return match[0] if (match := _WORD_BEFORE.search(text)) else ""
