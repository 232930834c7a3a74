"""The body of an e-mail. What it quotes of earlier mail goes under a heading that says so."""

import re
from itertools import groupby

from lxml import etree

from longdive.adapters.documents import markup
from longdive.adapters.documents.builder import SnapshotBuilder
from longdive.adapters.documents.markup import Element, text_of
from longdive.adapters.documents.text import write_text
from longdive.core.text.earlier_mail import QUOTED, WRITTEN_BY

_FROM = "From|Von|De|Da|Van|Från|Fra|От|发件人|差出人|보낸 사람"
_SENT = (
    "Sent|Date|Gesendet|Datum|Envoyé|Enviado(?: el)?|Inviato|Verzonden|Skickat|Sendt|Отправлено"
    "|发送时间|送信日時|보낸 날짜"
)
# Outlook and forwards mark no lines: all that follows a rule or a block of headers is the earlier mail.
_REST_IS_QUOTED = re.compile(
    r"^[ \t]*(?:-{2,20} ?(?:Original Message|Forwarded message|Ursprüngliche Nachricht|Message d'origine|原始邮件)"
    rf"|Begin forwarded message:|\*?(?:{_FROM}) ?[:：][^\n]*\n(?:[^\n]+\n){{0,2}}?[ \t]*\*?(?:{_SENT}) ?[:：])",
    re.MULTILINE | re.IGNORECASE,
)
_MARKS = re.compile(r"(?: ?>)*")
_QUOTE_CLASSES = {"gmail_quote", "yahoo_quoted", "protonmail_quote"}


def _own(sender: str) -> str:
    return f"{WRITTEN_BY}{sender or 'the sender'}"


def write_plain(text: str, sender: str, builder: SnapshotBuilder) -> None:
    rest = _REST_IS_QUOTED.search(text)
    own, earlier = (text[: rest.start()], text[rest.start() :]) if rest else (text, "")
    was_quoted = False
    for part, is_earlier in ((own, False), (earlier, True)):
        for depth, lines in groupby(part.split("\n"), key=lambda line: _marks(line).count(">")):
            block = "\n".join(
                line[len(_marks(line)) :].removeprefix(" ") if depth else line for line in lines
            )
            if not block.strip():
                continue
            if (is_quoted := is_earlier or depth > 0) != was_quoted:
                builder.heading(QUOTED if is_quoted else _own(sender), 2)
            was_quoted = is_quoted
            write_text(block, builder)


def _marks(line: str) -> str:
    found = _MARKS.match(line)
    return found[0] if found else ""


def write_html(html: str, sender: str, builder: SnapshotBuilder) -> None:
    root = markup.parse(html.strip() or "<body>")
    quotes: set[Element] = set()
    for element in list(root.iter("blockquote", "div", "p")):
        if not quotes.isdisjoint(element.iterancestors()):
            continue
        if element.get("id", "").endswith("divRplyFwdMsg") or _opens_earlier_mail(element):
            element.addprevious(_heading(QUOTED))
            break
        is_quote = element.get("type") == "cite" or not _QUOTE_CLASSES.isdisjoint(
            element.get("class", "").split()
        )
        # Gmail's wrapper holds the answers that are written between the quotes too.
        if is_quote and (element.tag == "blockquote" or element.find("blockquote") is None):
            quotes.add(element)
            element.addprevious(_heading(QUOTED))
            if element.xpath("boolean(following::text()[normalize-space(translate(., '\xa0', ' '))][1])"):
                element.addnext(after := _heading(_own(sender)))
                after.tail, element.tail = element.tail, None
    markup.write(root, builder)


def _opens_earlier_mail(block: Element) -> bool:
    if next(block.iterdescendants("div", "p"), None) is not None:
        return False
    for line_break in block.iter("br"):
        line_break.text = "\u2028"
    lines = [" ".join(line.split()) for line in text_of(block)[:2000].split("\u2028")]
    return _REST_IS_QUOTED.match("\n".join(filter(None, lines))) is not None


def _heading(text: str) -> Element:
    heading = etree.Element("h2")
    heading.text = text
    return heading
