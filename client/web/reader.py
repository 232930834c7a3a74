"""A report for reading: in the web app, or as one HTML file."""

import base64
import hashlib
from collections.abc import Mapping, Sequence
from importlib.resources import files
from types import MappingProxyType

from markupsafe import Markup

from longdive.client.exports.references import References
from longdive.client.status import image_of, surroundings_of
from longdive.client.web.report_html import RenderedReport, render_report
from longdive.client.web.styled_html import styled_html
from longdive.client.web.templating import TEMPLATES
from longdive.core.artifacts import Artifact
from longdive.core.llm.types import image_url
from longdive.core.report.calculations import with_their_inputs
from longdive.core.report.types import Evidence, Report, Surroundings
from longdive.store import Store

_PASSAGE_CHARS = 400
_CODE_CHARS = 20_000


def passages(store: Store, report: Report) -> dict[str, Surroundings]:
    """Each quote with a few sentences around it. Output that has no `calculation` gets the code that printed it."""
    computed = {source.n for source in report.sources if source.computed}
    printed = [item for item in report.evidence if item.source in computed and not item.calculation]
    near = surroundings_of(store, [e for e in report.evidence if e.source not in computed], _PASSAGE_CHARS)
    return near | surroundings_of(store, printed, _CODE_CHARS)


def opened_passages(store: Store, report: Report, rendered: RenderedReport) -> dict[str, Surroundings]:
    """Only for the quotes that its pop-ups show. A table has many more."""
    quotes = {item.id: item for item in report.evidence}
    opened = [item for popup in rendered.popups for item in with_their_inputs(popup.evidence, quotes)]
    return passages(store, report.model_copy(update={"evidence": opened}))


def embedded_images(store: Store, evidence: Sequence[Evidence]) -> dict[str, str]:
    """By evidence id, the image that a model read, as an address that holds it."""
    return {item.id: image_url(data) for item in evidence if (data := image_of(store, item))}


def report_html(
    report: Report,
    surroundings: Mapping[str, Surroundings],
    artifacts: Sequence[Artifact] = (),
    images: Mapping[str, str] = MappingProxyType({}),
    references: References | None = None,
) -> str:
    """A file with the evidence pop-ups. It has no script, and its own policy lets it load nothing."""
    static = files("longdive.client.web") / "static"
    style = "".join((static / name).read_text(encoding="utf-8") for name in ("base.css", "reader.css"))
    digest = base64.b64encode(hashlib.sha256(style.encode()).digest()).decode()
    rendered = render_report(report, artifacts, problems_only=True, references=references)
    return TEMPLATES.get_template("export.html").render(
        style=Markup(style),
        style_digest=digest,
        references=references,
        styled_html=styled_html,
        **report_values(report, rendered, surroundings, images),
    )


def report_values(
    report: Report,
    rendered: RenderedReport,
    surroundings: Mapping[str, Surroundings],
    images: Mapping[str, str],
) -> dict[str, object]:
    """What the template `_report.html` is given."""
    return {
        "report": report,
        "rendered": rendered,
        "surroundings": surroundings,
        "images": images,
        "sources": {source.n: source for source in report.sources},
        "quotes": {item.id: item for item in report.evidence},
    }
