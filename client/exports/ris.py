"""A report's sources as RIS records, which reference managers import."""

from longdive.client.exports.csl_items import csl_item, works_cited
from longdive.core.report.types import Report, Source
from longdive.core.text.sanitize import one_line

_TYPES = {"article-journal": "JOUR", "webpage": "ELEC", "report": "RPRT"}


def report_ris(report: Report) -> str:
    """In the report's order. Each `ID` is the source's number there."""
    return "".join(map(_record, works_cited(report)))


def _record(source: Source) -> str:
    item = csl_item(source)
    issued, accessed = _parts(item.get("issued")), _parts(item.get("accessed"))
    fields = [
        ("TY", _TYPES[item["type"]]),
        ("ID", item["id"]),
        *(
            ("AU", name.get("literal") or f"{name['family']}, {name['given']}")
            for name in item.get("author", [])
        ),
        ("TI", item["title"]),
        ("T2", item.get("container-title")),
        ("PY", issued and issued[0]),
        ("DA", issued[1:] and _date(issued)),
        ("DO", item.get("DOI")),
        ("UR", item.get("URL")),
        ("Y2", _date(accessed)),
        ("N1", "URL" not in item and one_line(source.url)),
    ]
    return "".join(f"{tag}  - {value}\r\n" for tag, value in fields if value) + "ER  - \r\n\r\n"


def _parts(date: dict[str, list[list[int]]] | None) -> list[int]:
    return date["date-parts"][0] if date else []


def _date(parts: list[int]) -> str:
    return "/".join(f"{part:02}" for part in parts)
