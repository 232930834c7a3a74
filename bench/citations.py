"""How many of a report's citations `check` ties to the right sentence and address. It uses no network.

uv run python -m bench.citations FOLDER [--respell md docx pdf] [--show] [--sample N]

FOLDER has reports in Markdown, with inline links or with level numbers and a list of "Works cited". A few patterns,
which share no code with Longdive, say where they cite; those are approximate. `--respell` writes the citations so found
in each other style, where the truth is known. Word needs LibreOffice, and PDF both LibreOffice and Chromium.
`--show` prints what was missed or added, and `--sample` seeded cited sentences beside the report's own words.
"""

import argparse
import random
import re
import subprocess
import tempfile
import unicodedata
from pathlib import Path
from urllib.parse import unquote

from markdown_it import MarkdownIt

from longdive.adapters.documents.with_links import read_linked
from longdive.core.verification.external.citations import read_citations
from longdive.core.verification.statements import split_statements

MARKS = re.compile(r"((?:⟦\d+⟧)+)([.,;:!?]?)")
LINK = re.compile(r" ?\(?\[((?:[^\[\]]|\[[^\[\]]*\])*)\]\((https?://(?:[^\s()]|\([^\s()]*\))*)\)\)?")
AFTER_STOP = re.compile(r"(?:(?<=[^\d\s])|(?<=\b(?:19|20)\d\d))([.!?][\"”)*]*)(\d{1,3})(?=\s|$)")
APART = re.compile(r"(?:(?<=[a-z]{3})|(?<=[)\"”*])) (\d{1,3})(?=[,;)—](?!\d)| \|| (?:and|or|to|with) [a-z])")
JOINED = re.compile(r"(?:(?<=[A-Za-z][a-z])|(?<=[)\"”\]]))(\d{1,3})(?=[.,;:](?:\s|$)| \|)")
NUMBERED = re.compile(r"\b(?:phase|step|stage|level|table|figure|type|layer|of|and|than|from|least)$", re.I)
STYLES = ["[3]", "text.3", "text 3,", "text3.", "raised", "links", "footnotes", "author"]
NAMES = "Alder Birch Cedar Dogwood Elmer Firth Gorse Hazel Ivers Juniper Larch Maple".split()  # noqa: SIM905
CONTEXT = 14  # Letters before a citation, which name its sentence.


def reference(text):
    """The text with ⟦n⟧ for each citation, before any stop, and the address of each n."""
    text = re.sub(r"(?m)^\[image\d+\]:.*", "", text)
    body, *listed = re.split(r"(?im)^#+ \**works cited\**\s*$", text)
    entries = re.findall(r"(?m)^[> ]*(\d+)\\?\. .*\]\((http\S+)\)", "".join(listed))
    urls = {int(n): re.sub(r"\\(\W|_)", r"\1", url) for n, url in entries}

    def link(match):
        url = match[2].partition("#")[0]
        n = next((n for n in urls if urls[n] == url), len(urls) + 1)
        urls[n] = url
        return f"⟦{n}⟧" if match[0].lstrip().startswith("(") else f" {match[1]}⟦{n}⟧"

    def level(match):
        is_cited = int(match[1]) in urls and not NUMBERED.search(match.string[: match.start()][-10:])
        return f"⟦{match[1]}⟧" if is_cited else match[0]

    def stop(match):
        return f"⟦{match[2]}⟧{match[1]}" if int(match[2]) in urls else match[0]

    lines, is_joined = [], len(JOINED.findall(body)) > len(AFTER_STOP.findall(body))
    for line in body.split("\n"):
        if not entries:
            line = LINK.sub(link, line)
        elif not line.startswith(("#", "\\#")):
            line = JOINED.sub(level, line) if is_joined else APART.sub(level, AFTER_STOP.sub(stop, line))
        lines.append(line)
    return "\n".join(lines), urls


def respelled(marked, urls, style):
    def author(n):
        return NAMES[n % len(NAMES)], 1990 + n // len(NAMES)

    def cite(match):
        numbers, stop = list(dict.fromkeys(map(int, re.findall(r"\d+", match[1])))), match[2]
        listed = ",".join(map(str, numbers))
        match style:
            case "[3]":
                return " " + "".join(f"[{n}]" for n in numbers) + stop
            case "text.3":
                return f".{listed}" if stop == "." else f" {listed}{stop}"
            case "text 3,":
                return f" {listed}{stop}"
            case "text3.":
                return listed + stop
            case "raised":
                return f"{stop}<sup>{listed}</sup>"
            case "links":
                return "".join(f" ([Page {n}](<{urls[n]}>))" for n in numbers) + stop
            case "footnotes":
                return stop + "".join(f"[^{n}]" for n in numbers)
        return " (" + "; ".join("{}, {}".format(*author(n)) for n in numbers) + ")" + stop

    entries = {
        "links": [],
        "footnotes": [f"[^{n}]: A page, {url}" for n, url in urls.items()],
        "author": [
            "## References",
            *sorted("{}, A. ({}). A page. ".format(*author(n)) + urls[n] for n in urls),
        ],
    }.get(style, ["## Works cited", "\n".join(f"{n}. A page, [{url}](<{url}>)" for n, url in urls.items())])
    return "\n\n".join([MARKS.sub(cite, marked), *entries])


def converted(markdown, urls, format, folder):
    """LibreOffice makes real footnotes of anchors that are named as its own are."""
    notes = []

    def footnote(match):
        notes.append(urls[int(match[1])])
        name = f"sdfootnote{len(notes)}"
        return f'<a class="sdfootnoteanc" name="{name}anc" href="#{name}sym"><sup>{len(notes)}</sup></a>'

    text = re.sub(r"\[\^(\d+)\]", footnote, re.sub(r"(?m)^\[\^\d+\]: .*", "", markdown))
    html = MarkdownIt().enable("table").render(re.sub(r"!\[\]\[image\d+\]", "x", text))
    for n, url in enumerate(notes, 1):
        anchor = f'<a class="sdfootnotesym" name="sdfootnote{n}sym" href="#sdfootnote{n}anc">{n}</a>'
        html += f'<div id="sdfootnote{n}"><p class="sdfootnote">{anchor}A page, {url}</p></div>'
    page, made = folder / "report.html", folder / f"report.{format}"
    look = "<style>table { border-collapse: collapse } td, th { border: 1px solid; padding: 4px }</style>"
    page.write_text(f'<!doctype html><html><meta charset="utf-8">{look}<body>{html}</body></html>')
    if format == "pdf" and not notes:
        offline = [
            "--no-sandbox",
            "--host-resolver-rules=MAP * ~NOTFOUND",
            f"--user-data-dir={folder}/profile",
        ]
        command = ["chromium", "--headless", *offline, "--no-pdf-header-footer", f"--print-to-pdf={made}"]
    else:
        profile = f"-env:UserInstallation={folder.as_uri()}/office"
        command = [
            "soffice",
            profile,
            "--infilter=HTML (StarWriter)",
            "--convert-to",
            format,
            "--outdir",
            folder,
        ]
    subprocess.run([*command, page], check=True, capture_output=True)
    return made.read_bytes()


def letters(text):
    return "".join(re.findall(r"[a-z]", unicodedata.normalize("NFKC", text).lower()))


def address(url):
    return unquote(url).partition("#")[0].rstrip("/")


def expected(marked, urls):
    """For each citation: the letters before it in its sentence or cell, those that open the next, and its address."""
    text = re.sub(r"!\[\]\[image\d+\]|\$[^$\n]*\$", "¦", marked)
    for match in re.finditer(r"⟦(\d+)⟧", text):
        before = re.split(r"[\n|¦]|[.!?][\"”)*]* ", text[max(0, match.start() - 200) : match.start()])
        rest = text[match.end() :].partition("\n")[0]
        after = re.match(r"(?:⟦\d+⟧)*[.!?] +([A-Z][^|¦.]{30})", rest)
        words = next((found for part in reversed(before) if (found := letters(part))), "")
        yield words[-CONTEXT:], letters(after[1]) if after else "", address(urls[int(match[1])])


def found(data, format):
    url = f"file:///report.{format}"
    report = read_citations(read_linked(data, url).text, url)
    return [
        (s.text, {address(report.references[int(label[1:]) - 1]) for label in s.labels}, s.header)
        for s in split_statements(report.body)
    ]


def score(marked, urls, data, format, show):
    """How many are right, of how many, and how many more ties there are. A cell may borrow from its row."""
    statements = [(letters(text), text, *rest) for text, *rest in found(data, format)]
    right, used = 0, set()
    for before, after, url in (wanted := list(expected(marked, urls))):
        ties = {
            (index, url)
            for index, (said, _, cited, header) in enumerate(statements)
            if before in said and url in cited and (header or not after or before + after not in said)
        }
        right, used = right + bool(ties), used | ties
        if show and not ties:
            print(
                "  missed:",
                before,
                url[-30:],
                [text[-160:] for said, text, *_ in statements if before in said][:1],
            )
    added = [
        (text, url)
        for index, (_, text, cited, header) in enumerate(statements)
        for url in cited
        if not header and (index, url) not in used
    ]
    for text, url in added if show else ():
        print("  added:", url[-30:], text[:300])
    return right, len(wanted), len(added)


def sample(written, urls, count):
    cited = [(text, own) for text, own, header in found(written.encode(), "md") if own and not header]
    for text, own in random.Random(0).sample(cited, min(count, len(cited))):
        opening = re.search(r"[\W\d_]+".join(re.findall(r"[A-Za-z]+", text)[:5]), written)
        print("  found:", text, [n for n, url in urls.items() if address(url) in own])
        print("  in:", repr(written[opening.start() :][: len(text) + 40]) if opening else "")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--respell", nargs="*", default=[], choices=["md", "docx", "pdf"])
    parser.add_argument("--styles", nargs="*", default=STYLES, choices=STYLES)
    parser.add_argument("--show", action="store_true")
    parser.add_argument("--sample", type=int, default=0)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for path in sorted(options.folder.glob("*.md")):
            marked, urls = reference(path.read_text())
            rows = [("as written", "md", path.read_bytes())]
            for format in options.respell:
                for style in options.styles:
                    text = respelled(marked, urls, style)
                    data = text.encode() if format == "md" else converted(text, urls, format, Path(folder))
                    rows.append((style, format, data))
            for style, format, data in rows:
                right, count, added = score(marked, urls, data, format, options.show)
                print(
                    f"{path.name}\t{format}\t{style}\t{right} of {count}\t{right / (count or 1):.0%}\t{added} added"
                )
            sample(path.read_text(), urls, options.sample)


if __name__ == "__main__":
    main()
