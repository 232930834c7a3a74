"""What checking can make of a claim or a cell."""

from typing import Literal

Verdict = Literal["supported", "partial", "unsupported", "inferred", "computed", "unchecked"]
