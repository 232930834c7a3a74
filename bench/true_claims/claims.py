"""A claim of the set, and the draft that a writer would make of several."""

import re
from typing import Literal

from pydantic import BaseModel

from bench.true_claims.documents import Pointer

FORMS = ("rounded", "converted", "derived", "compared", "reworded", "table")
# What may be changed to make a claim false, such as {figure 1.2 million} or {unit km}.
MARK = re.compile(r"\{(?P<kind>[a-z-]+) (?P<words>[^{}]+)\}")


class Claim(BaseModel):
    form: Literal[FORMS]
    question: str  # Claims that answer one question are one report.
    heading: str = ""
    text: str  # Marked Markdown: a sentence, or a header and a row on two lines. [1] cites the first quote.
    quotes: list[Pointer]
    # Values that a calculation could take, each with the index of its quote.
    inputs: list[tuple[str, int]] = []

    def markdown(self, labels):
        text = re.sub(r"\[(\d)\]", lambda cited: f"[{labels[int(cited[1]) - 1]}]", unmarked(self.text))
        if self.form != "table":
            return text
        header, row = text.split("\n")
        return f"| {header} |\n|---|---|\n| {row} |"


def unmarked(text):
    return MARK.sub(r"\g<words>", text)


def read_claims(path):
    return [Claim.model_validate_json(line) for line in path.read_text("utf-8").splitlines()]
