"""Finds the embedding model that a user has chosen, in a folder or on Hugging Face."""

import re
import threading
from collections.abc import Callable, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from longdive.core.errors import UsageError
from longdive.core.text import one_line

if TYPE_CHECKING:
    from longdive.adapters.embedder import Embedder

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"

_EXTRA = ("huggingface_hub", "numpy", "onnxruntime", "tokenizers")
_GRAPHS = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model_quantized.onnx", "model.onnx")
_TOKENIZERS = ("tokenizer.json",)
_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*", re.ASCII)
_FIX = "Set LONGDIVE_EMBEDDING_MODEL to a Hugging Face name, a folder with an ONNX model, or `none`."

_loading = threading.Lock()
_loaded: dict[str | None, "Embedder | None"] = {}


def load_embedder(setting: str | None, notify: Callable[[str], None]) -> "Embedder | None":
    """None when search goes by words alone. A model that was asked for and cannot be had is a `UsageError`."""
    if setting == "none":
        return None
    if not all(map(find_spec, _EXTRA)):
        if setting:
            raise UsageError("embedding_model needs the extra `rank`: install longdive[rank], or unset it.")
        return None
    with _loading:
        if setting not in _loaded:
            try:
                _loaded[setting] = _load(setting or DEFAULT_MODEL, notify)
            except UsageError as error:
                if setting:
                    raise
                notify(f"Documents are searched by their words alone. {error}")
                _loaded[setting] = None
        return _loaded[setting]


def _load(name: str, notify: Callable[[str], None]) -> "Embedder":
    if (folder := Path(name).expanduser()).is_dir():
        graph, tokenizer = _in_folder(folder, _GRAPHS), _in_folder(folder, _TOKENIZERS)
    elif _HUB_NAME.fullmatch(name) and not Path(name).parent.is_dir():
        graph, tokenizer = _on_hub(name, notify)
    else:
        raise UsageError(one_line(f"There is no folder {name}. {_FIX}"))
    try:
        from longdive.adapters.embedder import Embedder

        return Embedder(graph, tokenizer)
    except Exception as error:  # Neither library has a base class for its errors.
        cause = one_line(str(error), 200).rstrip(".")
        raise UsageError(one_line(f"Cannot load the embedding model {name}: {cause}. {_FIX}")) from None


def _in_folder(folder: Path, names: Sequence[str]) -> Path:
    for name in names:
        if (folder / name).is_file():
            return folder / name
    raise UsageError(one_line(f"{folder} has no {names[-1]}. {_FIX}"))


def _on_hub(name: str, notify: Callable[[str], None]) -> tuple[Path, Path]:
    """A model that was downloaded before is used without a request."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache
    from huggingface_hub.errors import RemoteEntryNotFoundError

    def cached(files: Sequence[str]) -> Path | None:
        found = (try_to_load_from_cache(name, file) for file in files)
        return next((Path(path) for path in found if isinstance(path, str)), None)

    def download(files: Sequence[str]) -> Path:
        for file in files:
            try:
                return Path(hf_hub_download(name, file))
            except RemoteEntryNotFoundError:
                continue
        raise LookupError(f"it has no {files[-1]}")

    try:
        if (graph := cached(_GRAPHS)) and (tokenizer := cached(_TOKENIZERS)):
            return graph, tokenizer
        notify(
            f"Downloading the embedding model {name} from Hugging Face, once. Your documents stay here. "
            "To do without it, set LONGDIVE_EMBEDDING_MODEL=none."
        )
        return download(_GRAPHS), download(_TOKENIZERS)
    except Exception as error:  # The hub's client lets those of its HTTP library through.
        cause = one_line(str(error), 120).rstrip(".")
        raise UsageError(f"Cannot download the embedding model {name}: {cause}. {_FIX}") from None
