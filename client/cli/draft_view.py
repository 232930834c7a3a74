"""The sections of a draft as lasting lines of the live view: each once, and in the report's order."""

from collections.abc import Iterator, Sequence

from rich.console import RenderableType
from rich.rule import Rule
from rich.text import Text

from longdive.client.cli.report_view import PrintableMarkdown
from longdive.client.draft import with_source_numbers
from longdive.core.report.draft import Draft, SectionProgress
from longdive.core.text.markdown import cited_labels
from longdive.core.text.sanitize import one_line


class DraftView:
    def __init__(self) -> None:
        self._shown: dict[
            tuple[str, int], SectionProgress
        ] = {}  # By heading, and its count if it is repeated.

    def due(self, sections: Sequence[SectionProgress]) -> list[int]:
        """The places of those with new text. Each waits for any before it that is being written just now."""
        places = []
        for place, section in enumerate(sections):
            if section.writing:
                break
            shown = self._shown.get(key := _key(sections, place))
            if shown and (shown.state, section.state) == ("draft", "checked"):
                self._shown[key] = (
                    section  # The board says that it is checked, and the report has its repairs.
                )
            elif section.version and (not shown or shown.version != section.version):
                places.append(place)
        return places

    def drawings(self, draft: Draft) -> Iterator[RenderableType]:
        headed = [section for section in draft.sections if section.heading]
        for place in self.due(draft.sections):
            section = self._shown[_key(draft.sections, place)] = draft.sections[place]
            number = sum(bool(one.heading) for one in draft.sections[: place + 1])
            name = f"Section {number} of {len(headed)}" if section.heading else "Opening"
            state = "checked" if section.state == "checked" else "draft, not checked yet"
            yield Text()
            yield Rule(Text(f"── {name}: {state}", "bright_black"), align="left", style="bright_black")
            yield PrintableMarkdown(with_source_numbers(draft, section.text))
            yield Text()
            labels = cited_labels(section.text)
            cited = {item.source for item in draft.evidence if item.id in labels}
            for source in (source for source in draft.sources if source.n in cited):
                line = one_line(f"[{source.n}] {one_line(source.title, 60)} {source.url}")
                yield Text(line, "bright_black", no_wrap=True, overflow="ellipsis")


def _key(sections: Sequence[SectionProgress], place: int) -> tuple[str, int]:
    heading = sections[place].heading
    return heading, sum(section.heading == heading for section in sections[:place])
