"""Taking out the lists of sources that a model writes although code builds the real one.

"Sources" also heads findings on the sources of revenue or of a vitamin, so what stands under it decides.
"""

import re
from collections.abc import Container, Iterator, Sequence

from longdive.core.text.markdown import BLOCK_LEAD, HIDDEN, URL, MarkdownBlock, mask, parse

_NAME = (
    r"(?:(?:key|main|primary|selected|cited|additional|list of) )?(?:sources?|references?|citations?)"
    r"(?: (?:list|cited|used|consulted))?|bibliography|works cited|further reading|footnotes|endnotes|links"
    r"|(?:主要)?(?:参考|參考|引用)(?:文献|文獻|资料|資料|来源|來源|链接)?"
    r"|(?:资料|資料|信息|数据)?(?:来源|來源)(?:列表)?"
    r"|出典|情報源|참고 ?(?:문헌|자료)|출처|quellen?(?:verzeichnis|angaben)?"
    r"|literatur(?:verzeichnis)?|referenzen|einzelnachweise"
    r"|références?(?: bibliographiques)?|bibliogra(?:phie|f[ií]a|fie)|fuentes?(?: consultadas)?"
    r"|refer[eê]ncias(?: bibliográficas)?|fontes?|fonti|riferimenti|bronnen|referenties|źródła|zdroje|källor"
    r"|kilder|lähteet|kaynak(?:lar|ça)|(?:список )?(?:источник(?:и|ов)?|литератур[аы])|ссылки|библиография"
    r"|джерела|πηγές|المراجع|المصادر|منابع|מקורות|संदर्भ|स्रोत|tài liệu tham khảo|nguồn|sumber|referensi"
    r"|daftar pustaka|แหล่งที่มา|อ้างอิง"
)
_NAMES = rf"(?:{_NAME})(?: ?(?:and|und|et|y|e|и|[&/(（与和及]) ?(?:{_NAME}|notes))?"
_TITLE = re.compile(rf"[\W\d_]*+(?:[ivx]+\. |[一二三四五六七八九十]+、)?{_NAMES}[\W_]*", re.IGNORECASE)
# These head a list of the report's own more often than they head a bibliography.
_TOPICAL = re.compile(
    r"^[\W\d_]*(?:key|main|primary|additional|links|further)|主要(?:来源|來源)", re.IGNORECASE
)
_MARKER = re.compile(r"\**[\[【]\^?(?P<label>[Ee])?\d{1,5}[\]】]\**(?:(?P<colon>[:：])| )")
_CITES = re.compile(r"(?<![A-Za-z0-9])E\d+(?![A-Za-z0-9])|[\[(^]e\d")
_AUTHOR_YEAR = re.compile(r"[^()\n]{3,200}\((?:19|20)\d\d[a-z]?\)\. \S")
_FIGURE = re.compile(r"(?<![\d.,])(?!(?:19|20)\d\d(?![.,]?\d))\d")  # Other than a year.
_ENDS_SENTENCE = re.compile(r"[.!?。！？।؟:][\s*_\"”)]*$")


def is_source_title(line: str) -> bool:
    return _TITLE.fullmatch(line) is not None


def source_lists(text: str, addresses: Container[str]) -> list[tuple[int, int]]:
    """Their spans. A list that cites a note, or gives one of `addresses` under no such title, is not one."""
    reader = _Reader(text, addresses)
    top = [block for block in parse(text).blocks if block.depth == 0]
    spans = [(block.start, block.end) for block in top if reader.lists_works(block)]
    for index, title in enumerate(top):
        first_line, _, rest = reader.prose[title.start : title.end].partition("\n")
        if title.kind not in ("heading", "paragraph") or not is_source_title(first_line):
            continue
        under, is_sure = _under(title, top[index + 1 :]), not _TOPICAL.search(first_line)
        if title.kind == "paragraph" and rest.strip():
            under.insert(0, title._replace(start=title.start + len(first_line) + 1))
        holds = reader.may_list_works if is_sure else reader.lists_works
        count = next((at for at, block in enumerate(under) if not holds(block)), len(under))
        if count and not (title.rank and any(map(reader.cites, under))):
            ruled = index > 0 and top[index - 1].kind == "hr"
            spans.append(((top[index - 1] if ruled else title).start, under[count - 1].end))
    return spans


def _under(title: MarkdownBlock, following: Sequence[MarkdownBlock]) -> list[MarkdownBlock]:
    def ends(block: MarkdownBlock) -> bool:
        if title.rank == 1 and not is_source_title(block.content):
            return block.rank > 0
        return 0 < block.rank <= (title.rank or 6)

    return list(following[: next((at for at, block in enumerate(following) if ends(block)), None)])


class _Reader:
    def __init__(self, text: str, addresses: Container[str]) -> None:
        self.prose, self._addresses = mask(text), addresses
        self._blocks = parse(text).blocks
        self._links = [link for link in parse(text).inlines if link.kind == "link"]

    def cites(self, block: MarkdownBlock) -> bool:
        """Whether it has a finding: a label that does more than number the name of a work."""
        return any(self._is_finding(*entry) for entry in self._entries(block))

    def may_list_works(self, block: MarkdownBlock) -> bool:
        """Under a title that promises them, all does that is not a finding, a sentence or code."""
        if self.cites(block) or block.kind in ("fence", "code_block"):
            return False
        words = self.prose[block.start : block.end].strip()
        if block.kind != "paragraph" or _MARKER.match(words) or self._targets(block.start, block.end):
            return True
        return not _ENDS_SENTENCE.search(words) or re.search(r"\b(?:19|20)\d\d[a-z]?[).,]", words) is not None

    def lists_works(self, block: MarkdownBlock) -> bool:
        """With no title, every entry must show it by its form."""
        is_list = block.kind.endswith("_list")
        entries = list(self._entries(block)) if is_list or block.kind in ("paragraph", "definition") else []
        return bool(entries) and all(self._is_work(*entry, is_list, len(entries) > 1) for entry in entries)

    def _entries(self, block: MarkdownBlock) -> Iterator[tuple[int, int]]:
        """Its lines without their markers. Those of a list's item are one entry."""
        items = [b for b in self._blocks if b.kind == "list_item" and block.start <= b.start < block.end]
        starts = [item.start for item in items] if block.kind.endswith("_list") else []
        lines = re.compile(r"^.", re.MULTILINE).finditer(self.prose, block.start, block.end)
        starts = starts or [line.start() for line in lines]
        for start, end in zip(starts, [*starts[1:], block.end], strict=False):
            lead = BLOCK_LEAD.match(self.prose, start, end)
            yield lead.end() if lead else start, start + len(self.prose[start:end].rstrip())

    def _targets(self, start: int, end: int) -> list[tuple[int, int, str]]:
        links = [(link.start, link.end, link.content) for link in self._links if start <= link.start < end]
        return links or [(*url.span(), url[0]) for url in URL.finditer(self.prose, start, end)]

    def _is_finding(self, start: int, end: int) -> bool:
        marker = _MARKER.match(self.prose, start, end)
        words = self.prose[marker.end() if marker else start : end]
        if _CITES.search(URL.sub("", words)):
            return True
        if not (marker and marker["label"]) or self._targets(start, end) or _AUTHOR_YEAR.match(words):
            return False
        return bool(_ENDS_SENTENCE.search(words) or _FIGURE.search(words))

    def _is_work(self, start: int, end: int, in_list: bool, has_fellows: bool) -> bool:
        entry, targets = self.prose[start:end], self._targets(start, end)
        if self._is_finding(start, end) or HIDDEN in entry:
            return False
        if marker := _MARKER.match(entry):
            # "[7] Smith shows this." alone is a sentence, and "- [E1] cheap fares" a finding.
            is_name = has_fellows and not marker["label"] and not entry[marker.end() :].lstrip()[:1].islower()
            return bool(marker["colon"] or targets or is_name)
        if not targets:
            return in_list and _AUTHOR_YEAR.match(entry) is not None
        if any(url in self._addresses for _, _, url in targets):
            return False
        before, after = self.prose[start : targets[0][0]], self.prose[targets[-1][1] : end]
        if is_source_title(before):
            return not after.strip(" .*_>)。")
        opens = not before.strip("*_<") and re.match(r"[*_>]*(?: ?[-–—:,(]|\.?$)", after)
        closes = re.search(r"[-–—:.,(] *[*_<]*$", before) and not after.strip(" .*_>)。")
        return in_list and bool(opens or closes)
