"""The logs of evaluation and training tools. Each file has `read(rows)`: a Log, or None."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from importlib import import_module

from brittlemap.core.errors import BrittlemapError
from brittlemap.traces.rows import Rows

# The modules of this folder, as they are tried: first those whose file is one JSON object.
FORMATS = """inspect_ai helm reasoning_gym promptfoo evalplus opencompass
lm_eval zero_eval lighteval qwen_math verl verifiers ms_swift lineage_bench api_replies"""
# Values that a format works out are added to its rows under names such as these.
FILE_NAME, FOLDER_NAME = "(the file's name)", "(the folder's name)"


@dataclass
class Log:
    """Rows that keep the file's own fields, for --column to reach, and the paths to ours.

    A grade under `log_correct` is compared with ours. One under `correct` as well overrules ours.
    In a plain table, a path of None keeps a column from being found by its name.
    """

    format: str
    rows: Rows
    columns: Mapping[str, str | None] = field(default_factory=dict)
    model: str = ""  # the model, when it is only suggested, as by a folder's name
    is_plain: bool = False  # the other columns are the user's own, to be found by their names
    scores: Sequence[str] = ()  # the paths of its scores, of which one is chosen for `log_correct`
    pass_mark: float | None = None  # where the tool itself has one


def recognise(rows: Rows) -> Log:
    logs = (import_module(f"{__name__}.{name}").read(rows) for name in FORMATS.split())
    return next(filter(None, logs), Log(f"a {rows.kind} table", rows, is_plain=True))


def no_replies(file: str) -> BrittlemapError:
    return BrittlemapError(
        f"{file} holds log-likelihoods, not replies, so there is no reasoning to read. "
        "Run a task in which the model generates text."
    )
