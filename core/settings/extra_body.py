"""Fields that a user adds to each request to a model. None may undo what the caps rest on."""

import json
import re
from collections.abc import Iterator
from typing import Annotated, Any

from pydantic import BeforeValidator

from longdive.core.settings.base import JSON_ONLY
from longdive.core.settings.validation import quotable

_LONGEST_CHARS = 4000
# Names are compared without case or underscores, as some servers do. These hold at any depth.
_REFUSED = {
    "the output limit is max_output_tokens": (
        r"max(?!thinking|reasoning)\w*(tokens?|tokenstosample|len|length)|(n|num)predict|ignoreeos"
    ),
    "it would choose another model or server": r"models?|modelid|deploymentid|\w*fallbacks|apibase|baseurl",
    "the caps would not count its cost": (
        r"n|bestof|ncmpl|numreturnsequences|candidatecount|numgenerations|servicetier|speed|inferencegeo|plugins"
        r"|websearch\w*|enablesearch|searchparameters|mcpservers|container|prediction|modalities|audio|tools"
        r"|functions|documents|datasources|(num|max)retries|cachecontrol|cachedcontent|promptcacheoptions"
    ),
    "Longdive sets it": (
        r"messages|system|prompt|input|contents|stream|streamoptions|toolchoice|responseformat|outputconfig"
    ),
    "settings are recorded with a run, so a key belongs in its variable": r"apikey|authorization",
}
_THINKING_BUDGET = ("reasoning", "max_tokens")  # OpenRouter's. It is a part of the output limit.


def _checked(given: object) -> object:
    try:
        fields = json.loads(given) if isinstance(given, str) else given
        size = len(json.dumps(fields, allow_nan=False)) if isinstance(fields, dict) else None
    except (ValueError, TypeError, RecursionError):
        size = None
    if size is None:
        raise ValueError('it must be a JSON object, such as {"enable_thinking": false}')
    if size > _LONGEST_CHARS:
        raise ValueError(f"it must have at most {_LONGEST_CHARS:,} characters")
    for path in _paths(fields):
        name = re.sub(r"[\W_]", "", path[-1].casefold())
        for reason, pattern in _REFUSED.items():
            if re.fullmatch(pattern, name) and path != _THINKING_BUDGET:
                raise ValueError(f"it cannot set {quotable('.'.join(path))}, because {reason}")
    return fields


def _paths(value: object) -> Iterator[tuple[str, ...]]:
    pending: list[tuple[tuple[str, ...], object]] = [((), value)]
    for path, part in pending:
        if isinstance(part, list):
            pending += [(path, item) for item in part]
        elif isinstance(part, dict):
            for key, inner in part.items():
                yield (*path, str(key))
                pending.append(((*path, str(key)), inner))


ExtraBody = Annotated[dict[str, Any], BeforeValidator(_checked), JSON_ONLY]
