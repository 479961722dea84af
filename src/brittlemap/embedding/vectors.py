"""Sentences to unit vectors, by any embedder. The local one runs on ONNX Runtime."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from brittlemap.core import files
from brittlemap.core.endpoint import Served, as_endpoint
from brittlemap.core.errors import BrittlemapError, UnavailableError
from brittlemap.core.messages import say
from brittlemap.embedding.recipe import FILES, Recipe, damaged, read_json, read_recipe
from brittlemap.embedding.vectorcache import cached_vectors

Embedder = Callable[[Sequence[str]], np.ndarray]

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
DEFAULT_REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
# Only these weights run in 8-bit integers, because only for them is the loss measured.
DEFAULT_SHA256 = "759c3cd2b7fe7e93933ad23c4c9181b7396442a2ed746ec7c1d46192c469c46e"
NUMERICS = 1  # Part of the cache key: raise it with any change that alters a vector.

BATCH_TOKENS = 256  # Small enough that a batch's activations stay in a core's cache.
TEXTS_PER_CALL = 100_000
WEIGHTS = ("onnx/model.onnx", "model.onnx")


def embed(
    texts: Iterable[str], embedder: Served | Embedder | None = None, *, normalise: bool = True
) -> np.ndarray:
    """A vector for each text, of length 1 unless told otherwise. Vectors are cached.

    The embedder is the default local model, another's Hub name or folder, the settings of a
    served one, or a function from texts to vectors.
    """
    if isinstance(texts, str):
        raise BrittlemapError("embed takes a list of texts, not one text.")
    texts = list(texts)
    for other in (text for text in texts if not isinstance(text, str)):
        raise BrittlemapError(f"embed takes texts, but was given {other!r}.")
    embedder = as_embedder(embedder)
    if not normalise:
        return np.asarray(embedder(texts))
    distinct = sorted(set(texts))  # Sorted, so that no embedder can depend on the order of traces.
    place = {text: number for number, text in enumerate(distinct)}
    places = np.fromiter((place[text] for text in texts), dtype=np.intp, count=len(texts))
    vectors = np.empty((0, 0), dtype=np.float32)
    for start in range(0, len(distinct), TEXTS_PER_CALL):
        block = _unit_vectors(distinct[start : start + TEXTS_PER_CALL], embedder)
        if start == 0:
            vectors = np.empty((len(texts), block.shape[1]), dtype=np.float32)
        rows = np.flatnonzero((places >= start) & (places < start + len(block)))
        for part in np.array_split(rows, len(rows) // 4096 + 1):
            vectors[part] = block[places[part] - start]
    return vectors


def _unit_vectors(texts: Sequence[str], embedder: Embedder) -> np.ndarray:
    vectors = np.ascontiguousarray(embedder(texts), dtype=np.float32)
    if vectors.ndim != 2 or len(vectors) != len(texts):
        raise BrittlemapError(
            f"The embedder must return one vector a text, but for {len(texts)} texts "
            f"it returned an array of shape {vectors.shape}."
        )
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    if not np.isfinite(lengths).all():
        text = texts[int(np.argmin(np.isfinite(lengths)))]
        raise BrittlemapError(f"The embedder returned NaN or infinity for {text[:80]!r}.")
    return vectors / np.where(lengths > 0, lengths, np.float32(1))


def local_embedder(model: str = DEFAULT_MODEL) -> Embedder:
    """An embedder that runs a sentence model on the CPU, and keeps its vectors on disk.

    `model` is a name on the Hugging Face Hub or a folder, with tokenizer.json and onnx/model.onnx.
    """
    encoder = _Encoder(_model_folder(model), model)
    return partial(cached_vectors, compute=encoder, key=encoder.key)


def _model_folder(model: str) -> Path:
    folder = Path(model).expanduser()
    if not folder.is_dir():
        folder = _download(model)
    if not _is_complete(folder):
        raise BrittlemapError(
            f"The embedding model {model!r} needs tokenizer.json and {' or '.join(WEIGHTS)}. "
            f"Choose a model that has been exported to ONNX, such as {DEFAULT_MODEL}."
        )
    return folder


def _is_complete(folder: Path) -> bool:
    has_weights = any((folder / name).is_file() for name in WEIGHTS)
    return has_weights and (folder / "tokenizer.json").is_file()


def _download(model: str) -> Path:
    """The model's folder in the Hugging Face cache. Once there, it needs no network."""
    from huggingface_hub import snapshot_download, try_to_load_from_cache

    revision = DEFAULT_REVISION if model == DEFAULT_MODEL else None
    try:
        tokenizer = try_to_load_from_cache(model, "tokenizer.json", revision=revision)
        if not (isinstance(tokenizer, str) and _is_complete(Path(tokenizer).parent)):
            say(f"Downloading the embedding model {model}")
        elif revision or (Path(tokenizer).parent / "config.json").is_file():
            return Path(tokenizer).parent
        wanted = [*WEIGHTS, "tokenizer.json"]
        if not revision:
            wanted += [*FILES, *(f"{name}?data*" for name in WEIGHTS)]
        return Path(snapshot_download(model, revision=revision, allow_patterns=wanted))
    except Exception as error:  # The Hub's client and its HTTP library share no base error.
        cause = str(error).strip().partition("\n")[0] or type(error).__name__
        raise UnavailableError(
            f"The embedding model {model!r} is not a folder, and cannot be downloaded ({cause}). "
            "Check the name and the network, or name a folder with tokenizer.json and model.onnx."
        ) from error


class _Encoder:
    """A transformer and its pooling. It is loaded on the first call, so a full cache skips that."""

    def __init__(self, folder: Path, model: str = DEFAULT_MODEL) -> None:
        self.weights = next(folder / name for name in WEIGHTS if (folder / name).is_file())
        self.vocabulary = folder / "tokenizer.json"
        self.sha256 = files.sha256(self.weights)
        is_plain = self.sha256 == DEFAULT_SHA256 and not any(
            any(folder.glob(name)) for name in FILES
        )
        self.recipe = recipe = Recipe() if is_plain else read_recipe(model, folder, self.weights)
        parts = [NUMERICS, self.sha256, files.sha256(self.vocabulary), recipe.max_tokens]
        further = [recipe.prefix, recipe.output, *map(files.sha256, recipe.data)]
        self.key = json.dumps([*parts, recipe.pooling, *(further if any(further) else [])])

    def __call__(self, texts: Sequence[str]) -> np.ndarray:
        from joblib import cpu_count

        valid = [(self.recipe.prefix + text).encode("utf-8", "replace").decode() for text in texts]
        tokens = [encoding.ids for encoding in self.tokenizer.encode_batch(valid)]
        batches = list(_batches(tokens))
        ids = [np.array([tokens[row] for row in rows], dtype=np.int64) for rows in batches]
        # A batch to a core beats all cores on one batch: the products are too small to share.
        with ThreadPoolExecutor(cpu_count()) as pool:
            vectors = np.concatenate(list(pool.map(partial(self._run, self.session), ids)))
        return vectors[np.argsort(np.concatenate(batches))]

    def _run(self, session: Any, ids: np.ndarray) -> np.ndarray:
        feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": 0 * ids}
        try:
            outputs = [self.recipe.output] if self.recipe.output else None
            states = session.run(outputs, {x.name: feed[x.name] for x in session.get_inputs()})[0]
        except Exception as error:  # ONNX Runtime's errors share no narrower base.
            raise BrittlemapError(
                f"{self.weights} does not run as a sentence model ({error}). "
                f"Choose one like {DEFAULT_MODEL}."
            ) from error
        if states.ndim == 2:  # The export does its own pooling.
            return states
        return states[:, 0].copy() if "cls" in self.recipe.pooling else states.mean(axis=1)

    @cached_property
    def tokenizer(self) -> Any:
        from tokenizers import Tokenizer

        cut = {"max_length": self.recipe.max_tokens, "strategy": "LongestFirst", "stride": 0}
        spec = read_json(self.vocabulary, dict) | {"padding": None, "truncation": cut}
        try:
            tokenizer = Tokenizer.from_str(json.dumps(spec))
        except Exception as error:
            raise damaged(self.vocabulary, error) from error
        # tokenizers 1 needs compiling. Version 0, which transformers installs, does not.
        return tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer

    @cached_property
    def session(self) -> Any:
        import onnxruntime

        from brittlemap.embedding.quantise import quantise

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        graph = quantise(self.weights) if self.sha256 == DEFAULT_SHA256 else self.weights
        try:
            return onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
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


def as_embedder(embedder: Served | Embedder | None) -> Callable[[Sequence[str]], np.ndarray]:
    if embedder is None or isinstance(embedder, str):
        return local_embedder(embedder or DEFAULT_MODEL)
    from brittlemap.llm.embedder import endpoint_embedder

    return embedder if callable(embedder) else endpoint_embedder(as_endpoint(embedder))
