"""A sentence model on this computer's processor, run by ONNX Runtime in float32."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from brittlemap.core import files
from brittlemap.core.errors import BrittlemapError, UnavailableError
from brittlemap.core.messages import say
from brittlemap.core.network import Call, allow
from brittlemap.embedding.settings import FILES, ModelSettings, damaged, read_json, read_settings
from brittlemap.embedding.vectorcache import cached_vectors

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
DEFAULT_REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
DEFAULT_SHA256 = "759c3cd2b7fe7e93933ad23c4c9181b7396442a2ed746ec7c1d46192c469c46e"
NUMERICS = 1  # Part of the cache key: raise it with any change that alters a vector.

WEIGHTS, TOKENIZER = ("onnx/model.onnx", "model.onnx"), "tokenizer.json"
BATCH_TOKENS = 256  # Small enough that a batch's activations stay in a core's cache.


def model_folder(model: str) -> Path:
    """The folder of a model, given as a folder or as a name on the Hugging Face Hub.

    A model that is on this computer costs no request.
    """
    folder = Path(model).expanduser()
    if not folder.is_dir():
        folder = _from_hub(model)
    if not _is_complete(folder):
        raise BrittlemapError(
            f"The embedding model {model!r} needs {TOKENIZER} and {' or '.join(WEIGHTS)}. "
            f"Choose a model that has been exported to ONNX, such as {DEFAULT_MODEL}."
        )
    return folder


def _is_complete(folder: Path) -> bool:
    return (folder / TOKENIZER).is_file() and any((folder / name).is_file() for name in WEIGHTS)


def _from_hub(model: str) -> Path:
    import huggingface_hub as hub

    revision, wanted = DEFAULT_REVISION, [*WEIGHTS, TOKENIZER]
    if model != DEFAULT_MODEL:
        revision, wanted = "main", [*wanted, *FILES, *(f"{name}?data*" for name in WEIGHTS)]
    # Without its config.json, a cached model may lack the files that say how to run it.
    last = TOKENIZER if model == DEFAULT_MODEL else "config.json"
    try:
        cached = hub.try_to_load_from_cache(model, last, revision=revision)
        if isinstance(cached, str) and _is_complete(Path(cached).parent):
            return Path(cached).parent
        allow(Call.MODEL, "Fetching it")
        # One request that is not retried: a download would try for half a minute to connect.
        url = hub.hf_hub_url(model, TOKENIZER, revision=revision)
        hub.get_hf_file_metadata(url, timeout=hub.constants.HF_HUB_ETAG_TIMEOUT)
        say(f"Downloading the embedding model {model}")
        return Path(hub.snapshot_download(model, revision=revision, allow_patterns=wanted))
    except Exception as error:  # The Hub's client and its HTTP library share no base error.
        cause = str(error).strip().partition("\n")[0] or type(error).__name__
        raise UnavailableError(
            f"The embedding model {model!r} is not a folder, and cannot be downloaded ({cause}). "
            f"Check the name and the network, or name a folder with {TOKENIZER} and model.onnx."
        ) from error


class LocalEmbedder:
    """A transformer and its pooling. It is loaded only for a text that the cache lacks."""

    def __init__(self, model: str = DEFAULT_MODEL) -> None:
        folder = model_folder(model)
        self.weights = next(folder / name for name in WEIGHTS if (folder / name).is_file())
        self.vocabulary = folder / TOKENIZER
        digest = files.sha256(self.weights)
        is_default = digest == DEFAULT_SHA256
        is_plain = is_default and not any(any(folder.glob(name)) for name in FILES)
        self.settings = ModelSettings() if is_plain else read_settings(model, folder, self.weights)

        key = [NUMERICS, digest, files.sha256(self.vocabulary)]
        key += [self.settings.max_tokens, self.settings.pooling]
        further = [self.settings.prefix, self.settings.output]
        further += map(files.sha256, self.settings.data)
        if any(further):
            key += further
        if is_default:  # Without this mark, the key names these weights' vectors in 8 bits.
            key.append("float32")
        self.key = json.dumps(key)

    def __call__(self, texts: Sequence[str]) -> np.ndarray:
        return cached_vectors(texts, self._encode, self.key)

    def _encode(self, texts: Sequence[str]) -> np.ndarray:
        from joblib import cpu_count

        valid = [(self.settings.prefix + text).encode(errors="replace").decode() for text in texts]
        tokens = [encoding.ids for encoding in self._tokenizer.encode_batch(valid)]
        batches = list(_batches(tokens))
        ids = [np.array([tokens[row] for row in rows], dtype=np.int64) for rows in batches]
        # A batch to a core beats all cores on one batch: the products are too small to share.
        with ThreadPoolExecutor(cpu_count()) as pool:
            vectors = np.concatenate(list(pool.map(partial(self._run, self._session), ids)))
        return vectors[np.argsort(np.concatenate(batches))]

    def _run(self, session: Any, ids: np.ndarray) -> np.ndarray:
        feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": 0 * ids}
        outputs = [self.settings.output] if self.settings.output else None
        try:
            states = session.run(outputs, {x.name: feed[x.name] for x in session.get_inputs()})[0]
        except Exception as error:  # ONNX Runtime's errors share no narrower base.
            raise BrittlemapError(
                f"{self.weights} does not run as a sentence model ({error}). "
                f"Choose one like {DEFAULT_MODEL}."
            ) from error
        if states.ndim == 2:  # The export does its own pooling.
            return states
        return states[:, 0].copy() if "cls" in self.settings.pooling else states.mean(axis=1)

    @cached_property
    def _tokenizer(self) -> Any:
        from tokenizers import Tokenizer

        cut = {"max_length": self.settings.max_tokens, "strategy": "LongestFirst", "stride": 0}
        spec = read_json(self.vocabulary, dict) | {"padding": None, "truncation": cut}
        try:
            tokenizer = Tokenizer.from_str(json.dumps(spec))
        except Exception as error:
            raise damaged(self.vocabulary, error) from error
        # tokenizers 1 needs compiling. Version 0, which transformers installs, does not.
        return tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer

    @cached_property
    def _session(self) -> Any:
        import onnxruntime

        # The variable that brittlemap sets on import comes too late if onnxruntime was first.
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        try:
            return onnxruntime.InferenceSession(self.weights, options, ["CPUExecutionProvider"])
        except Exception as error:
            raise damaged(self.weights, error) from error


def _batches(tokens: list[list[int]]) -> Iterator[list[int]]:
    """Rows with equally many tokens. Padding would cost time and change a vector's last bits."""
    by_length = defaultdict(list)
    for row, ids in enumerate(tokens):
        by_length[len(ids)].append(row)
    for length, rows in sorted(by_length.items(), reverse=True):
        size = max(1, BATCH_TOKENS // length)
        for start in range(0, len(rows), size):
            yield rows[start : start + size]
