"""Replies to the prompts of memory, follow-ups and refreshes."""

import re


def preferences(call):
    return {"preferences": re.findall(r"\bI (?:prefer|live)[^.?]*", call.tag("data"))}


SCRIPTS = {
    "You pick out a user's lasting preferences": ("preferences", preferences),
}
