"""The reply to `doctor`."""

SCRIPTS = {
    "You note facts from a text": ("doctor", lambda _: {"notes": [{"sentence": 2, "point": "At noon."}]})
}
