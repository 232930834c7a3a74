"""Recognises the text in a picture of a page. It needs the extra `ocr`."""

from importlib.util import find_spec


def is_installed() -> bool:
    return all(map(find_spec, ("rapidocr", "onnxruntime")))
