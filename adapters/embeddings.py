"""The embedding model that a user has chosen: found in a folder or on Hugging Face, and run on ONNX Runtime.

Its libraries come with the extra `rank`, so they are imported where they are used.
"""

import hashlib
import os
import re
import threading
from collections.abc import Callable, Iterable, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from longdive.adapters.connection_faults import connection_fault
from longdive.core.errors import UsageError
from longdive.core.heartbeat import heartbeat
from longdive.core.text.sanitize import encodable, one_line

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"

_EXTRA = ("huggingface_hub", "numpy", "onnxruntime", "tokenizers")
_GRAPHS = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model_quantized.onnx", "model.onnx")
_TOKENIZERS = ("tokenizer.json",)
_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*", re.ASCII)
_FIX = "Set LONGDIVE_EMBEDDING_MODEL to a Hugging Face name, a folder with an ONNX model, or `none`."
_MAX_TOKENS = 256
_TEXTS_A_BATCH = 8
_LOADING_SECONDS = 3600  # It may be downloaded first.
# Every passage is some query's nearest. Under this cosine it is about something else.
_UNRELATED = 0.2


class Embedder:
    """Mean-pooled vectors, a signed byte to a dimension. Safe to call from several threads."""

    def __init__(self, graph: Path, tokenizer: Path) -> None:
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # Read when the library loads.
        import onnxruntime
        from tokenizers import Tokenizer

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 4
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        self._session = onnxruntime.InferenceSession(str(graph), options, providers=["CPUExecutionProvider"])
        self._tokenizer: Any = Tokenizer.from_file(str(tokenizer)).compile()
        with graph.open("rb") as file:
            # By content, so that a model keeps its vectors when it is moved, and a changed one does not.
            self.id = hashlib.file_digest(file, "sha256").hexdigest()[:16]
        self.embed(["A model of another kind fails here, and not in a search."])

    def embed(self, texts: Sequence[str]) -> list[bytes]:
        import numpy

        # Like lengths need less padding.
        order = sorted(range(len(texts)), key=lambda index: len(texts[index]))
        made: dict[int, bytes] = {}
        for start in range(0, len(order), _TEXTS_A_BATCH):
            batch = order[start : start + _TEXTS_A_BATCH]
            for index, vector in zip(batch, self._vectors([texts[index] for index in batch]), strict=True):
                scale = 127 / (numpy.abs(vector).max() or 1.0)
                made[index] = numpy.rint(vector * scale).astype(numpy.int8).tobytes()
        return [made[index] for index in range(len(texts))]

    def nearest(self, query: str, batches: Iterable[tuple[list[int], bytes]], limit: int) -> dict[int, float]:
        """By id, how far each of the nearest stands out, since models differ in their range of cosines."""
        import numpy

        asked = self._vectors([query])[0]
        asked /= numpy.linalg.norm(asked) or 1.0
        best: list[tuple[float, int]] = []
        for ids, data in batches:
            heartbeat()
            vectors = numpy.frombuffer(data, numpy.int8).reshape(len(ids), -1).astype(numpy.float32)
            cosines = vectors @ asked / numpy.linalg.norm(vectors, axis=1).clip(min=1.0)
            best += [(float(cosines[index]), ids[index]) for index in numpy.argsort(-cosines)[: limit + 1]]
        best.sort(reverse=True)
        floor = max(_UNRELATED, best[limit][0] if len(best) > limit else 0.0)
        return {id: cosine - floor for cosine, id in best[:limit] if cosine > floor}

    def _vectors(self, texts: Sequence[str]) -> Any:
        import numpy
        from tokenizers import Padding, Truncation

        whole = [encodable(text[: 20 * _MAX_TOKENS]) for text in texts]
        encoded = self._tokenizer.encode_batch(whole, padding=Padding(), truncation=Truncation(_MAX_TOKENS))
        ids = numpy.array([row.ids for row in encoded], numpy.int64)
        mask = numpy.array([row.attention_mask for row in encoded], numpy.int64)
        given = {"input_ids": ids, "attention_mask": mask, "token_type_ids": numpy.zeros_like(ids)}
        feed = {wanted.name: given[wanted.name] for wanted in self._session.get_inputs()}
        if any(output.name == "sentence_embedding" for output in self._session.get_outputs()):
            return self._session.run(["sentence_embedding"], feed)[0]  # The model pools for itself.
        return numpy.einsum("btd,bt->bd", self._session.run(None, feed)[0], mask.astype(numpy.float32))


_loading = threading.Lock()
_loaded: dict[str | None, Embedder | None] = {}


def load_embedder(setting: str | None, notify: Callable[[str], None]) -> Embedder | None:
    """None when search goes by words alone. A model that was asked for and cannot be had is a `UsageError`."""
    if setting == "none":
        return None
    if not all(map(find_spec, _EXTRA)):
        if setting:
            raise UsageError("embedding_model needs the extra `rank`: install longdive[rank], or unset it.")
        return None
    heartbeat(0 if setting in _loaded else _LOADING_SECONDS)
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


def _load(name: str, notify: Callable[[str], None]) -> Embedder:
    if (folder := Path(name).expanduser()).is_dir():
        graph, tokenizer = _in_folder(folder, _GRAPHS), _in_folder(folder, _TOKENIZERS)
    elif _HUB_NAME.fullmatch(name) and not Path(name).parent.is_dir():
        graph, tokenizer = _on_hub(name, notify)
    else:
        raise UsageError(one_line(f"There is no folder {name}. {_FIX}"))
    try:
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
        cause, fix = one_line(str(error), 120).rstrip("."), _FIX
        if fault := connection_fault(error):
            cause, fix = f"Hugging Face cannot be reached, as {fault.cause}", f"{fault.fix} {_FIX}".lstrip()
        raise UsageError(f"Cannot download the embedding model {name}: {cause}. {fix}") from None
