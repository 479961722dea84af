"""How a sentence model's folder says that it is to be run. What cannot be followed is refused."""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from brittlemap.core.errors import BrittlemapError
from brittlemap.core.messages import warn

POOLING, LIMITS, MODULES = "1_Pooling/config.json", "sentence_bert_config.json", "modules.json"
PROMPTS, CARD = "config_sentence_transformers.json", "README.md"
FILES = ("*Pooling/config.json", LIMITS, MODULES, PROMPTS, CARD, "config.json")
POOLED = "sentence_embedding"  # the output of an export that holds all of a model's modules
MAX_TOKENS = 256  # all-MiniLM-L6-v2's limit, used for any model that states none.
# E5 and Nomic state in their cards alone that every text needs a prefix.
_NEEDS_PREFIX = r"""["'`](?:passage|search_document): |/(?:multilingual-)?e5-|nomic-embed"""


@dataclass(frozen=True)
class ModelSettings:
    max_tokens: int = MAX_TOKENS
    pooling: str = "mean"
    prefix: str = ""
    output: str | None = None  # of the graph; None is its first
    data: tuple[Path, ...] = ()  # weights that lie outside the graph's file


def read_settings(model: str, folder: Path, weights: Path) -> ModelSettings:
    def refuse(fault: str, remedy: str = "Choose another model") -> BrittlemapError:
        return BrittlemapError(
            f"The embedding model {model!r} {fault}. {remedy}, or serve this one from an endpoint."
        )

    outputs, data = _graph(weights)
    if missing := [path for path in data if not path.is_file()]:
        raise refuse(f"keeps weights in {missing[0]}, which is missing", "Fetch that file")
    modules = {m["type"].rpartition(".")[2]: m["path"] for m in read_json(folder / MODULES, list)}
    extra = modules.keys() - {"Transformer", "Pooling", "Normalize"}
    extra |= {"Dense" for _ in folder.glob("*_Dense")}
    if extra and POOLED not in outputs:
        raise refuse(f"has a {min(extra)} layer, which {weights.name} leaves out")

    card = (folder / CARD).read_text("utf-8", "replace") if (folder / CARD).is_file() else ""
    config = read_json(folder / modules.get("Pooling", "1_Pooling") / "config.json", dict)
    chosen = [name for name, on in config.items() if "pooling_mode_" in name and on]
    pooling = config.get("pooling_mode") or "+".join(chosen).removeprefix("pooling_mode_")
    if not pooling and (stated := re.search(r"""pooling: ["'](\w+)""", card)):
        pooling = stated[1]  # as the cards of exports for Transformers.js give it
    if POOLED not in outputs and not pooling and "all-MiniLM" not in model:
        warn(f"{model} states no pooling, so the mean is used. If that is wrong, add {POOLING}.")
    elif POOLED not in outputs and pooling not in ("", "mean", "mean_tokens", "cls", "cls_token"):
        raise refuse(f"asks for {pooling} pooling", "Choose a model with mean or CLS pooling")

    prefix = _prefix(read_json(folder / PROMPTS, dict))
    origin = read_json(folder / "config.json", dict).get("_name_or_path", "")
    # A card's examples, but not its comparisons with other models.
    examples = " ".join(re.findall(r"(?s)```.*?```", card))
    if not prefix and re.search(_NEEDS_PREFIX, f"{model} {origin} {examples}"):
        raise refuse(
            "needs a prefix before each text, and its settings give none",
            f'In a copy of its folder, write {{"prompts": {{"clustering": "query: "}}}} to '
            f"{PROMPTS}, with the prefix that its card asks for",
        )
    if prefix and config.get("include_prompt") is False:
        raise refuse("leaves its prefix out of the pooling")
    limit = read_json(folder / LIMITS, dict).get("max_seq_length") or MAX_TOKENS
    output = POOLED if POOLED in outputs else None
    return ModelSettings(limit, pooling or "mean", prefix, output, data)


def _prefix(settings: dict[str, Any]) -> str:
    """The model's default prompt, or else the one for texts that are compared with their like."""
    prompts = {name.lower(): text for name, text in (settings.get("prompts") or {}).items()}
    default = (settings.get("default_prompt_name") or "").lower()
    names = (default, "clustering", "sts", "document", "passage")
    return next((prompts[name] for name in names if name in prompts), "")


def _graph(weights: Path) -> tuple[list[str], tuple[Path, ...]]:
    """The names of the graph's outputs, and the files of its external weights."""
    import onnx

    try:
        graph = onnx.load(weights, load_external_data=False).graph
    except Exception as error:  # protobuf's and onnx's errors share no narrower base.
        raise damaged(weights, error) from error
    entries = (entry for tensor in graph.initializer for entry in tensor.external_data)
    files = sorted({weights.parent / entry.value for entry in entries if entry.key == "location"})
    return [output.name for output in graph.output], tuple(files)


def read_json(path: Path, kind: type) -> Any:
    try:
        return kind(json.loads(path.read_bytes())) if path.is_file() else kind()
    except (ValueError, TypeError) as error:
        raise damaged(path, error) from error


def damaged(path: Path, error: Exception) -> BrittlemapError:
    return BrittlemapError(f"Cannot load {path} ({error}). Delete it and fetch the model again.")
