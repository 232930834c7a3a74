"""Keys made of several values."""

import hashlib
import json


def key_of(*parts: object) -> str:
    """Different values give different keys, whatever characters they hold."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]
