"""What turns text into vectors: a local ONNX model, or an endpoint that the user configured."""

import os
import shutil
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from work_memory.errors import InputError, WorkMemoryError
from work_memory.paths import default_data
from work_memory.util.files import Lock, make_private_folder

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
_WEIGHTS = ("onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx")
_TOKENIZER = "tokenizer.json"
_MAX_TOKENS = 256

Vectors = NDArray[np.float32]


class ModelError(WorkMemoryError):
    """The model cannot be loaded or reached."""


class Model(Protocol):
    name: str
    """Changes whenever the vectors would."""

    def embed(self, texts: Sequence[str]) -> Vectors: ...


def open_model(settings: Mapping[str, str], *, download: bool) -> Model:
    """The model that the `[embedding]` settings name. Only with `download` is a model hub ever contacted,
    or a busy endpoint waited for.
    """
    name = settings.get("model")
    if endpoint := settings.get("endpoint"):
        if not name:
            raise InputError("embedding.endpoint also needs embedding.model, the name that the endpoint knows it by")
        from work_memory.recall.semantic.endpoint import Endpoint

        return Endpoint(endpoint, name, settings.get("api_key_env"), is_patient=download)
    name = name or DEFAULT_MODEL
    folder = Path(name).expanduser()
    if not folder.is_absolute():
        folder = default_data() / "models" / name.replace("/", "--").replace("\\", "--")
        if download and not _weights_in(folder):
            _download(name, folder)
    return LocalModel(name, folder)


class LocalModel:
    def __init__(self, name: str, folder: Path) -> None:
        weights = _weights_in(folder)
        if weights is None:
            raise ModelError(f"{folder} does not hold {_TOKENIZER} and model.onnx; `work-memory embed` fetches a model")
        import onnxruntime
        from tokenizers import Tokenizer, Truncation

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # a text for each core is faster than all cores on one text
        try:
            self._session = onnxruntime.InferenceSession(weights, options, providers=["CPUExecutionProvider"])
            tokenizer = Tokenizer.from_file(folder / _TOKENIZER)
            tokenizer.padding, tokenizer.truncation = None, Truncation(max_length=_MAX_TOKENS)
            self._tokenizer = tokenizer.compile()
        except Exception as error:  # ONNX Runtime's errors share no other base
            raise ModelError(f"cannot load the model in {folder}: {error}") from None
        self._inputs = [each.name for each in self._session.get_inputs()]
        self.name = f"{name} ({weights.stat().st_size} bytes)"

    def embed(self, texts: Sequence[str]) -> Vectors:
        if len(texts) == 1:
            return np.stack([self._embed(texts[0])])
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            return np.stack(list(pool.map(self._embed, texts)))

    def _embed(self, text: str) -> Any:
        ids = np.array([self._tokenizer.encode(text).ids], dtype=np.int64)
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        output = self._session.run(None, {name: inputs[name] for name in self._inputs})[0][0]
        return output.mean(axis=0) if output.ndim == 2 else output


def _weights_in(folder: Path) -> Path | None:
    present = (folder / name for name in _WEIGHTS if (folder / name).is_file() and (folder / _TOKENIZER).is_file())
    return next(present, None)


def _download(name: str, folder: Path) -> None:
    """The model appears whole or not at all, and a download that fails or is stopped frees its space."""
    partial = folder.parent / f".{folder.name}.partial"
    make_private_folder(folder.parent)
    with Lock(folder.parent / "download.lock").held():
        if _weights_in(folder):
            return
        try:
            for file in (_TOKENIZER, _fetch(name, partial)):
                (folder / file).parent.mkdir(parents=True, exist_ok=True)
                (partial / file).replace(folder / file)
        finally:
            shutil.rmtree(partial, ignore_errors=True)


def _fetch(name: str, folder: Path) -> str:
    """Download the tokenizer and the first weights that the model has, and return the name of those."""
    from huggingface_hub import hf_hub_download

    failure: Exception | None = None
    for weights in _WEIGHTS:
        try:
            for file in (weights, _TOKENIZER):
                hf_hub_download(name, file, local_dir=folder)
            return weights
        except Exception as error:  # the hub's and its HTTP client's errors share no other base
            failure = failure or error
    cause = str(failure).partition("\n")[0]
    raise ModelError(f"cannot fetch {name}: {cause} Offline, set embedding.model to the full path of a model folder.")
