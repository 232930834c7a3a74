"""A report's Markdown as HTML, with citations that open their quotes and a mark for each verdict."""

import base64
import re
import secrets
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field

from markdown_it.token import Token
from markupsafe import Markup, escape

from longdive.client.exports.references import References, numbered
from longdive.client.web.formulas import formula_html
from longdive.client.web.styled_html import styled_html
from longdive.core.artifacts import Artifact
from longdive.core.i18n import is_right_to_left, phrase
from longdive.core.knowledge import Extract
from longdive.core.report.background import background_label
from longdive.core.report.charts import is_headed
from longdive.core.report.cited_pages import by_source
from longdive.core.report.types import Claim, Evidence, Report
from longdive.core.text.languages import written_language
from longdive.core.text.markdown import CITATIONS, HIDDEN, LABEL, mask, parse, splice
from longdive.core.text.markdown_parser import PARSER
from longdive.core.text.stretches import LTR_STRETCH
from longdive.core.text.table_headers import cells_of
from longdive.core.urls import is_web_url
from longdive.core.verification.statements import end_of_words
from longdive.core.verification.verdict_marks import written_mark

_UNMARKED = {("computed", "cell"), ("computed", "heading"), ("inferred", "heading")}
_SOUND = ("supported", "inferred", "computed")
_IMAGES = ("image/png", "image/jpeg", "image/gif", "image/webp", "image/svg+xml")
_FINDING = re.compile(r"\*\*([^*]+)\*\* · ")
_BLOCK_MARKERS = re.compile(r"(?:[\s>|]|(?:[-*+]|\d+[.)]|#+)\s)*")


@dataclass(frozen=True)
class Heading:
    id: str
    rank: int
    text: Markup


@dataclass(frozen=True)
class Popup:
    """What a citation or a verdict mark opens."""

    id: str
    evidence: Sequence[Evidence]
    claim: Claim | None


@dataclass
class RenderedReport:
    title: Markup = field(default_factory=Markup)
    notices: Markup = field(default_factory=Markup)  # The lines in italics under the title.
    body: Markup = field(default_factory=Markup)
    after_grid: Markup | None = None  # Where the evidence table is left to the grid, the body ends there.
    headings: list[Heading] = field(default_factory=list)
    popups: list[Popup] = field(default_factory=list)
    language: str = "en"
    direction: str = "ltr"


def render_report(
    report: Report,
    artifacts: Sequence[Artifact] = (),
    id_prefix: str = "",
    *,
    problems_only: bool = False,
    references: References | None = None,
) -> RenderedReport:
    """A file that is handed on has `problems_only`: it marks no claim that is inferred or computed, and no advice."""
    return _Renderer(
        report, artifacts, id_prefix, problems_only=problems_only, references=references
    ).render()


def render_around_grid(report: Report, artifacts: Sequence[Artifact]) -> RenderedReport:
    """All but its evidence table."""
    if not (span := report.table_span):
        return render_report(report, artifacts)
    mark = secrets.token_hex(8)
    claims = [claim for claim in report.claims if claim.end <= span.start]
    claims += [c.moved(len(mark) - (span.end - span.start)) for c in report.claims if c.start >= span.end]
    labelled = splice(report.labelled, [(span.start, span.end, mark)])
    result = render_report(report.model_copy(update={"labelled": labelled, "claims": claims}), artifacts)
    result.body, _, result.after_grid = result.body.partition(Markup(f"<p>{mark}</p>"))
    return result


def render_markdown(text: str) -> Markup:
    """Untrusted Markdown that cites nothing, such as a passage of a document."""
    report = Report(title="", markdown=text, labelled=text)
    return _Renderer(report, ()).render(titled=False).body


def render_extract(extract: Extract) -> Markup:
    """A passage that begins inside a table is set as a table, under its header."""
    *above, last = extract.table_header.split("\n\n")
    rows = [line for line in last.split("\n") if line.startswith("|")]
    scale = [line for line in last.split("\n") if not line.startswith("|")]
    rule = ["|" + " --- |" * len(cells_of(rows[0]))] if rows else []
    is_piece = rows and not (
        extract.text.startswith("|") and len(cells_of(rows[-1])) == len(cells_of(rows[0]))
    )
    text = rows.pop() + extract.text.removeprefix("|") if is_piece and len(rows) > 1 else extract.text
    return render_markdown("\n\n".join([*above, *scale, "\n".join([*rows[:1], *rule, *rows[1:], text])]))


def data_url(media_type: str, data: bytes) -> str:
    return f"data:{media_type};base64,{base64.b64encode(data).decode()}"


class _Renderer:
    """Formulas, citations and the edges of claims are found in the text, where their offsets hold.

    Each is swapped for a slot that passes through the Markdown parser, and is filled in afterwards.
    """

    def __init__(
        self,
        report: Report,
        artifacts: Sequence[Artifact],
        id_prefix: str = "",
        *,
        problems_only: bool = False,
        references: References | None = None,
    ) -> None:
        self._references = references  # In a citation style.
        self._id_prefix = id_prefix  # Where a page has several texts.
        self._problems_only = problems_only
        self._report, self._result = report, RenderedReport(title=escape(report.title))
        self._result.language = written_language(report.language, report.labelled)
        self._result.direction = "rtl" if is_right_to_left(self._result.language) else "ltr"
        self._artifacts = {f"artifacts/{artifact.name}": artifact for artifact in artifacts}
        self._evidence = {item.id: item for item in report.evidence}
        self._popups: dict[tuple[str, ...], Popup] = {}
        # Slots are bracketed by punctuation, as labels are, so emphasis beside them reads the same.
        self._nonce = secrets.token_hex(8)
        self._slot = re.compile(rf"⸂{self._nonce}(\d+)⸃")
        self._slots: list[tuple[Markup, str | None]] = []  # Each with the verdict that holds from there on.
        self._verdict = ""
        self._verdicts = {phrase(report.language, claim.verdict): claim.verdict for claim in report.claims}

    def render(self, *, titled: bool = True) -> RenderedReport:
        tokens, result = PARSER.parse(self._with_slots(), {"no_maths": True}), self._result
        tokens = [token for token in tokens if token.type != "definition"]
        for token in tokens:
            if token.type == "inline":
                self._label_finding(token)
                token.children = self._inline(token.children or [], follows_links=titled)
            elif align := token.attrs.pop("style", None):  # The page's policy allows no inline style.
                token.attrSet("class", str(align).partition(":")[2])
        if titled and tokens and tokens[0].tag == "h1":
            result.title, tokens = self._html(tokens[1:2]), tokens[3:]
            while tokens and tokens[0].tag == "p" and re.fullmatch(r"\*(?!\*).+\*", tokens[1].content):
                result.notices, tokens = result.notices + self._html(tokens[:3]), tokens[3:]
        label = background_label(self._report.language)
        for index, token in enumerate(tokens):
            if (
                titled
                and token.type == "blockquote_open"
                and [t.content for t in tokens[index + 2 : index + 3]] == [label]
            ):
                token.attrSet("class", "background")
            if titled and token.type == "heading_open" and token.level == 0 and token.tag <= "h3":
                text = Markup(
                    re.sub(r"<button.*?</button>|</?a\b[^<>]*>", "", self._html([tokens[index + 1]]))
                )
                result.headings.append(
                    Heading(f"{self._id_prefix}section-{len(result.headings) + 1}", int(token.tag[1]), text)
                )
                token.attrSet("id", result.headings[-1].id)
        body = str(self._html(tokens)).replace("<table>", '<div class="scroll" tabindex="0"><table>')
        body = body.replace("<pre>", '<pre tabindex="0">')  # So that a keyboard can scroll it.
        result.body = Markup(self._slot.sub("", body.replace("</table>", "</table></div>")))
        result.popups = list(self._popups.values())
        return result

    def _label_finding(self, line: Token) -> None:
        """`check` opens each claim with its verdict, which gets that verdict's colour."""
        if (word := _FINDING.match(line.content)) and (verdict := self._verdicts.get(word[1])):
            for child in [child for child in line.children or [] if child.type == "strong_open"][:1]:
                child.attrSet("class", f"finding {verdict}")

    def _html(self, tokens: Sequence[Token]) -> Markup:
        return Markup(PARSER.renderer.render(tokens, PARSER.options, {}))

    def _with_slots(self) -> str:
        text, masked = self._report.labelled, mask(self._report.labelled)
        checked = any(claim.verdict != "unchecked" for claim in self._report.claims)
        claims = [claim for claim in self._report.claims if checked and claim.start < claim.end]
        edits = [
            (found.start, found.end, self._new_slot(formula_html(found.content)))
            for found in parse(text).inlines
            if found.kind == "maths"
        ]
        waiting = deque(sorted(claims, key=lambda claim: claim.start))
        for match in CITATIONS.finditer(masked):
            while waiting and waiting[0].end <= match.start():
                waiting.popleft()
            claim = waiting[0] if waiting and waiting[0].start <= match.start() else None
            if buttons := self._citations(LABEL.findall(match[0]), claim):
                start = match.start() - bool(
                    re.fullmatch(r"[^\s|>*+#.-] ", text[match.start() - 2 : match.start()])
                )
                edits.append((start, match.end(), self._new_slot(buttons)))
        for claim in claims:
            # A block of background has its label, and a computed cell opens from its row's citation.
            is_plain = claim.verdict == "supported" or (claim.verdict, claim.kind) in _UNMARKED
            if self._problems_only:
                is_plain = claim.is_advice or (claim.verdict in _SOUND and not self._is_disputed(claim))
            if not (is_plain or claim.background):
                edits += self._marked(claim, masked)
        return splice(text, edits)

    def _marked(self, claim: Claim, masked: str) -> list[tuple[int, int, str]]:
        """A button takes the place of the Markdown's own mark."""
        text, written = self._report.labelled, written_mark(claim, self._report.language)
        markers = _BLOCK_MARKERS.match(text, claim.start) if claim.kind == "sentence" else None
        start, at = markers.end() if markers else claim.start, text.rfind(written, claim.start, claim.end)
        if at < 0:
            at, written = claim.start + end_of_words(text[claim.start : claim.end].rstrip()), ""
        if start >= at or any(masked[edge - 1 : edge + 1] == HIDDEN * 2 for edge in (start, at)):
            return []
        named = text.endswith(f"**{self._word(claim)}** · ", 0, start)  # As `check` lists it.
        return [
            (start, start, self._new_slot(Markup(), claim.verdict)),
            (at, at + len(written), self._new_slot(Markup() if named else self._mark(claim), "")),
        ]

    def _new_slot(self, html: Markup, verdict: str | None = None) -> str:
        self._slots.append((html, verdict))
        return f"⸂{self._nonce}{len(self._slots) - 1:06}⸃"

    def _popup(self, evidence: Sequence[Evidence], claim: Claim | None) -> str:
        said = (claim.text, claim.verdict, claim.reason, claim.conflict, claim.original) if claim else ()
        key = (*said, *(item.id for item in evidence))
        return self._popups.setdefault(
            key, Popup(f"{self._id_prefix}evidence-{len(self._popups) + 1}", evidence, claim)
        ).id

    def _known(self, labels: Sequence[str]) -> list[Evidence]:
        return [self._evidence[label] for label in dict.fromkeys(labels) if label in self._evidence]

    def _citations(self, labels: Sequence[str], claim: Claim | None) -> Markup:
        """Word and PDF are set from `data-labels`, which `References.citation` takes."""
        cited = self._known(labels)
        verdict = claim.verdict if claim and not (self._problems_only and claim.is_advice) else ""
        quotes, language = by_source(labels, self._evidence), self._report.language
        if self._references and cited:  # A button cannot run over several lines, but its label can.
            label = Markup(
                ' <label class="cite styled {}" data-sources="{}">{}'
                '<button popovertarget="{}"></button></label>'
            )
            pieces = self._references.citation(labels)
            popup = self._popup([item for items in quotes.values() for item in items], claim)
            html = label.format(verdict, " ".join(map(str, quotes)), styled_html(pieces).strip(), popup)
            return html.lstrip() if pieces[0].raised else html
        button = Markup('<button class="cite {}" popovertarget="{}" aria-label="Source {n}">{n}</button>')
        buttons = Markup().join(
            button.format(verdict, self._popup(items, claim), n=numbered(n, items, language))
            for n, items in quotes.items()
        )
        return buttons and Markup('<span class="cites" data-labels="{}">&#8288;{}</span>').format(
            " ".join(labels), buttons
        )

    def _word(self, claim: Claim) -> str:
        return phrase(self._report.language, claim.verdict)

    def _is_disputed(self, claim: Claim) -> bool:
        """A cell of the evidence table says so itself."""
        span = self._report.table_span
        in_table = span and span.start <= claim.start < span.end
        return self._problems_only and bool(claim.conflict) and claim.verdict in _SOUND and not in_table

    def _mark(self, claim: Claim) -> Markup:
        kind, word = str(claim.verdict), self._word(claim)
        if self._is_disputed(claim):
            kind, word = "conflict", phrase(self._report.language, "cell_conflict")
        return Markup('<button class="verdict {}" popovertarget="{}">{}</button>').format(
            kind, self._popup(self._known(claim.evidence), claim), word
        )

    def _inline(self, tokens: Sequence[Token], *, follows_links: bool) -> list[Token]:
        shown, closing = [], ""
        for token in tokens:
            match token.type:
                case "text":
                    html: str = self._text(token.content)
                case "image":
                    html = self._image(token)
                case "link_open":  # A report has links only to the run's files, and those of its sources.
                    html = self._link(str(token.attrs["href"])) if follows_links else ""
                    closing = "</a>" if html else ""
                case "link_close":
                    html = closing
                case _:
                    shown.append(token)
                    continue
            shown.append(Token("html_inline", "", 0, content=str(html)))
        return shown

    def _link(self, url: str) -> str:
        if artifact := self._artifacts.get(url):
            return _download(artifact)
        link = Markup('<a href="{}" target="_blank" rel="noopener noreferrer">')
        return link.format(url) if is_web_url(url) else ""

    def _text(self, text: str) -> Markup:
        """A doubted claim is wrapped piece by piece, since it may begin or end inside emphasis."""
        html = Markup()
        for index, part in enumerate(self._slot.split(text)):
            if index % 2:
                filling, verdict = self._slots[int(part)]
                html, self._verdict = html + filling, self._verdict if verdict is None else verdict
            elif part and self._verdict in ("partial", "unsupported"):
                html += Markup('<span class="claim {}">{}</span>').format(self._verdict, self._isolated(part))
            else:
                html += self._isolated(part)
        return html

    def _isolated(self, text: str) -> Markup:
        html, at = Markup(), 0
        for found in LTR_STRETCH.finditer(text) if self._result.direction == "rtl" else ():
            html += text[at : found.start()] + Markup('<bdi dir="ltr">{}</bdi>').format(found[0])
            at = found.end()
        return html + text[at:]

    def _image(self, token: Token) -> Markup:
        caption = Markup().join(self._text(child.content) for child in token.children or [])
        if not (artifact := self._artifacts.get(str(token.attrs["src"]))):
            return caption
        if artifact.media_type not in _IMAGES:
            return _download(artifact) + (caption or artifact.name) + Markup("</a>")
        words = caption.striptags()
        below = "" if is_headed(artifact.data, words) else caption
        return Markup('<span class="figure"><img src="{}" alt="{}"><span>{}</span></span>').format(
            data_url(artifact.media_type, artifact.data), words, below
        )


def _download(artifact: Artifact) -> Markup:
    url = data_url("application/octet-stream", artifact.data)
    return Markup('<a download="{}" href="{}">').format(artifact.name, url)
