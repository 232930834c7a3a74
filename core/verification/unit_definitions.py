"""A Pint registry of only the units that are asked for. Loading all of Pint's takes a third of a second."""

import re
from collections.abc import Iterable
from importlib.resources import files
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pint import UnitRegistry

_FILES = ("default_en.txt", "constants_en.txt")
_NO_UNITS = re.compile(r"^@(?:defaults|context|system).*?^@end|#[^\n]*", re.MULTILINE | re.DOTALL)
_DEFINITION = re.compile(r"^ *([^\s@\[]+) *=([^=\n]+)(.*)", re.MULTILINE)  # Name = value = other names
_NAME = re.compile(r"(?<![\w.])[^\s\d*/()\[\]=;:.+-][^\s*/()\[\]=;:]*")


def registry_of(units: Iterable[str]) -> "UnitRegistry[float]":
    """With Pint's own lines for these units, for those that they are defined by, and for all prefixes."""
    from pint import UnitRegistry  # A text without units is spared the import.

    text = "\n".join((files("pint") / name).read_text(encoding="utf-8") for name in _FILES)
    lines = list(_DEFINITION.finditer(_NO_UNITS.sub("", text)))
    by_name = {name: line for line in lines for name in [line[1], *_NAME.findall(line[3])]}
    prefixes = ["", *(name[:-1] for name in by_name if name.endswith("-"))]
    kept = {line for line in lines if line[1].endswith("-")}
    wanted = _NAME.findall(" ".join(set(units)))
    while wanted:
        name = wanted.pop()
        stems = [name.removeprefix(prefix) for prefix in prefixes if name.startswith(prefix)]
        for stem in [*stems, *(stem.removesuffix("s") for stem in stems)]:
            if (line := by_name.get(stem)) and line not in kept:
                kept.add(line)
                wanted += _NAME.findall(line[2])
    registry: UnitRegistry[float] = UnitRegistry(None)
    registry.load_definitions([line[0].strip() for line in lines if line in kept])
    return registry
