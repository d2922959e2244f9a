"""Run the two models: one maps a text to a vector, the other scores a text against a question."""

from __future__ import annotations

from typing import Any

import numpy
import onnxruntime
from tokenizers import Tokenizer, Truncation

from relight.state.recall.models import model_file, tokenizer_file

_MAX_TOKENS = 256
_MAX_CHARACTERS = 8 * _MAX_TOKENS


class Encoder:
    def __init__(self, folder: str, role: str) -> None:
        self._tokenizer = Tokenizer.from_file(tokenizer_file(folder, role)).compile()
        options = onnxruntime.SessionOptions()
        # One short text keeps one core busy; more threads only spin against the agent's own work.
        options.intra_op_num_threads = 1
        options.log_severity_level = 4
        self._session = onnxruntime.InferenceSession(
            model_file(folder, role), options, providers=["CPUExecutionProvider"]
        )

    def vector(self, text: str) -> Any:
        """Of length 1, so that a dot product is a cosine."""
        output = self._run(text[:_MAX_CHARACTERS])
        return output / numpy.linalg.norm(output)

    def relevance(self, question: str, text: str) -> float:
        """A logit: about -11 for an unrelated text, up to 11 for the answer."""
        return float(self._run((question[:_MAX_CHARACTERS], text[:_MAX_CHARACTERS]))[0])

    def _run(self, text: str | tuple[str, str]) -> Any:
        encoded = self._tokenizer.encode(text, padding=None, truncation=Truncation(_MAX_TOKENS))
        inputs = {"ids": encoded.ids, "types": encoded.type_ids, "positions": range(len(encoded.ids))}
        feed = {name: numpy.array([values], dtype=numpy.int64) for name, values in inputs.items()}
        return self._session.run(None, feed)[0][0]
