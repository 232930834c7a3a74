"""Small, valid files that hang or swell a real parser."""

import zlib

_FONT = b"/Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>"


def _pdf(content, resources=b"", more=()):
    """One page. A reader rebuilds the table of objects that it lacks."""
    objects = [
        b"<</Type/Catalog/Pages 2 0 R>>",
        b"<</Type/Pages/Kids[3 0 R]/Count 1>>",
        b"<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]/Contents 4 0 R/Resources<<%s%s>>>>"
        % (_FONT, resources),
        _stream(content),
        *more,
    ]
    body = b"".join(b"%d 0 obj\n%s\nendobj\n" % pair for pair in enumerate(objects, 1))
    return b"%PDF-1.4\n" + body + b"trailer\n<</Root 1 0 R>>\n%%EOF\n"


def _stream(content, entries=b""):
    packed = zlib.compress(content)
    return b"<<%s/Filter/FlateDecode/Length %d>>\nstream\n%s\nendstream" % (entries, len(packed), packed)


def _nested_forms(innermost, copies, depth):
    """Each form draws the next so many times."""
    form = b"/Subtype/Form/BBox[0 0 600 800]/Resources<<%s/XObject<</X %d 0 R>>>>"
    contents = [b"/X Do " * copies] * depth + [innermost]
    forms = [_stream(content, form % (_FONT, 6 + level)) for level, content in enumerate(contents)]
    return _pdf(b"/X Do", b"/XObject<</X 5 0 R>>", forms)


def swelling_pdf():
    """It shows a word ten billion times."""
    return _nested_forms(b"BT /F 9 Tf 50 700 Td (Again) Tj ET " * 100, copies=10, depth=8)


def hanging_pdf():
    """It has a billion copies of a long drawing that shows nothing, so it spins in C and hardly grows."""
    return _nested_forms(b"q Q " * 500_000, copies=10, depth=9)
