"""A sentence-embedding model on ONNX Runtime. This module needs the extra `rank`."""

import hashlib
import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy
from tokenizers import Padding, Tokenizer, Truncation

from longdive.core.text import encodable

_MAX_TOKENS = 256
_TEXTS_A_BATCH = 8
# Every passage is some query's nearest. Under this cosine it is about something else.
_UNRELATED = 0.2


class Embedder:
    """Mean-pooled vectors, a signed byte to a dimension. Safe to call from several threads."""

    def __init__(self, graph: Path, tokenizer: Path) -> None:
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # Read when the library loads.
        import onnxruntime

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
        order = sorted(
            range(len(texts)), key=lambda index: len(texts[index])
        )  # Like lengths need less padding.
        made: dict[int, bytes] = {}
        for start in range(0, len(order), _TEXTS_A_BATCH):
            batch = order[start : start + _TEXTS_A_BATCH]
            for index, vector in zip(batch, self._vectors([texts[index] for index in batch]), strict=True):
                scale = 127 / (numpy.abs(vector).max() or 1.0)
                made[index] = numpy.rint(vector * scale).astype(numpy.int8).tobytes()
        return [made[index] for index in range(len(texts))]

    def nearest(self, query: str, batches: Iterable[tuple[list[int], bytes]], limit: int) -> dict[int, float]:
        """By id, how far each of the nearest stands out, since models differ in their range of cosines."""
        asked = self._vectors([query])[0]
        asked /= numpy.linalg.norm(asked) or 1.0
        best: list[tuple[float, int]] = []
        for ids, data in batches:
            vectors = numpy.frombuffer(data, numpy.int8).reshape(len(ids), -1).astype(numpy.float32)
            cosines = vectors @ asked / numpy.linalg.norm(vectors, axis=1).clip(min=1.0)
            best += [(float(cosines[index]), ids[index]) for index in numpy.argsort(-cosines)[: limit + 1]]
        best.sort(reverse=True)
        floor = max(_UNRELATED, best[limit][0] if len(best) > limit else 0.0)
        return {id: cosine - floor for cosine, id in best[:limit] if cosine > floor}

    def _vectors(self, texts: Sequence[str]) -> Any:
        whole = [encodable(text[: 20 * _MAX_TOKENS]) for text in texts]
        encoded = self._tokenizer.encode_batch(whole, padding=Padding(), truncation=Truncation(_MAX_TOKENS))
        ids = numpy.array([row.ids for row in encoded], numpy.int64)
        mask = numpy.array([row.attention_mask for row in encoded], numpy.int64)
        given = {"input_ids": ids, "attention_mask": mask, "token_type_ids": numpy.zeros_like(ids)}
        feed = {wanted.name: given[wanted.name] for wanted in self._session.get_inputs()}
        if any(output.name == "sentence_embedding" for output in self._session.get_outputs()):
            return self._session.run(["sentence_embedding"], feed)[0]  # The model pools for itself.
        return numpy.einsum("btd,bt->bd", self._session.run(None, feed)[0], mask.astype(numpy.float32))
