"""Finds the documents in a folder, and leaves out what programs and runs have put there."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from longdive.adapters.documents.formats import SAVE_AS, SIGNATURE_BYTES, SUFFIXES, is_jats, unread_format
from longdive.client.output_files.folder import FILES, TABLE_FILES
from longdive.client.output_files.overwrite_guard import outputs_in
from longdive.core.text.sanitize import cause_of
from longdive.store import Store

NOT_WRITTEN_BY_HAND = frozenset({"node_modules", "__pycache__", "__MACOSX"})
_SITE_FURNITURE = re.compile(
    r"_(sources|static|modules)|(search|genindex(-.*)?|\w+-modindex|contents|404|print)\.html"
)
_JSON_OF_TOOLS = re.compile(
    r"(.*[-.])?(lock|shrinkwrap)\.json|.*\.(min|map|deps|assets|schema)\.json"
    r"|(package|composer|bower|deno|[tj]sconfig(\..*)?|compile_commands|search[-_]?index|asset-manifest)\.json"
)
_PROJECT_FILE = re.compile(
    r"(package|composer)\.json|(pyproject|Cargo)\.toml|setup\.py|go\.mod|pom\.xml|build\.gradle|Gemfile|CMakeLists\.txt"
)
_FOLDER_OF_TOOLS = re.compile(
    "build|dist|target|vendor|coverage|fixtures|testdata|__snapshots__|locales|i18n"
)
_NAMES_OF_OUTPUTS = {name for files in [*FILES.values(), TABLE_FILES] for name in files}
_LARGEST_JSON_BESIDE_CODE = 200_000
_LINK_ELSEWHERE = "it is a link to a {} elsewhere; give it as a path of its own"


@dataclass
class Scan:
    files: list[Path] = field(default_factory=list)
    reports: list[Path] = field(default_factory=list)  # That a run left in the folder itself.
    unlisted: list[Path] = field(default_factory=list)  # Folders that are there but cannot be listed.
    skipped: list[tuple[Path, str]] = field(default_factory=list)  # Each with the reason.
    passed_over: list[Path] = field(default_factory=list)  # No known kind of document, or a program's data.


def scan_folder(store: Store, root: Path) -> Scan:
    scan = Scan()
    of_code: set[Path] = set()

    def failed(error: OSError) -> None:
        scan.skipped.append((Path(error.filename), cause_of(error)))
        if not isinstance(error, FileNotFoundError):
            scan.unlisted.append(Path(error.filename))

    for name, folders, files in os.walk(root, onerror=failed):
        folder = Path(name)
        if folder != root and "pyvenv.cfg" in files:  # A virtual environment.
            folders.clear()
            continue
        if folder.parent in of_code or any(map(_PROJECT_FILE.fullmatch, files)):
            of_code.add(folder)
        of_runs = outputs_in(store, folder, [*folders, *files], _NAMES_OF_OUTPUTS)
        scan.reports += [root / name for name in sorted(of_runs) if folder == root and name.endswith(".md")]
        generated = "index.html" in files and not {"searchindex.js", "objects.inv"}.isdisjoint(files)
        for names in folders, files:
            names[:] = sorted(
                name
                for name in names
                if not name.startswith((".", "~$"))
                and name not in NOT_WRITTEN_BY_HAND
                and name not in of_runs
                and not (generated and _SITE_FURNITURE.fullmatch(name))
            )
        for path in (folder / name for name in folders):
            if _leads_out(path, root):
                scan.skipped.append((path, _LINK_ELSEWHERE.format("folder")))
        for path in (folder / name for name in files):
            if path.suffix.lower() in SUFFIXES or path.name == "README":
                if _leads_out(path, root):
                    scan.skipped.append((path, _LINK_ELSEWHERE.format("file")))
                elif _is_for_programs(path, root, beside_code=folder in of_code):
                    scan.passed_over.append(path)
                else:
                    scan.files.append(path)
            elif path.suffix.lower() in SAVE_AS:
                scan.skipped.append((path, unread_format(path.suffix.lower())))
            else:
                scan.passed_over.append(path)
    return scan


def _is_for_programs(path: Path, root: Path, *, beside_code: bool) -> bool:
    """JSON and XML are mostly written by programs for programs, and in bulk they would crowd out the documents."""
    suffix = path.suffix.lower()
    with suppress(OSError):  # Reading it will say what is wrong.
        if suffix == ".xml" and path.is_file():
            with path.open("rb") as file:
                return not is_jats(file.read(SIGNATURE_BYTES))
        if suffix == ".json":
            is_output = any(map(_FOLDER_OF_TOOLS.fullmatch, path.relative_to(root).parts))
            return bool(_JSON_OF_TOOLS.fullmatch(path.name.lower())) or (
                beside_code and (is_output or path.stat().st_size > _LARGEST_JSON_BESIDE_CODE)
            )
    return False


def _leads_out(path: Path, root: Path) -> bool:
    """Unlike Path's methods, these raise nothing for a loop of links or a folder that may not be entered."""
    return os.path.islink(path) and not Path(os.path.realpath(path)).is_relative_to(root)  # noqa: PTH114
