"""Replies to the prompts that lead the search for a table's rows and merge what it lists."""

import re


def numbered(call, tag):
    """By name, the numbers of the candidates or of the rows."""
    return {name: int(n) for n, name in re.findall(r"^(\d+)\. (.*?)(?: \| .*)?$", call.tag(tag), re.M)}


def supervise_rows(call):
    return {"reflection": "Nothing is known to be missing.", "is_closed": False, "topics": []}


def merge_candidates(call):
    """A name with an "s" added is the same thing."""
    names = numbered(call, "candidates") | numbered(call, "rows")
    same = [
        {"numbers": [n, names[f"{name}s"]], "name": name} for name, n in names.items() if f"{name}s" in names
    ]
    return {"same": same, "rejected": []}


SCRIPTS = {
    "You lead the search for the rows": ("supervise_rows", supervise_rows),
    "You settle which candidates": ("merge_candidates", merge_candidates),
}
