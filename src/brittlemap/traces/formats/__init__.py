"""The logs of evaluation and training tools. Each file has `read(rows)`: a Log, or None."""

from collections.abc import Sequence
from dataclasses import dataclass
from importlib import import_module

from brittlemap.core.errors import BrittlemapError
from brittlemap.traces.rows import Rows

# The modules of this folder, as they are tried: first those whose file is one JSON object.
FORMATS = "inspect_ai helm reasoning_gym benchmarks opencompass lm_eval lighteval trainers apis"


@dataclass
class Log:
    """Rows that keep the file's own fields, for --column to reach. What a format works out is
    added to them under a name in brackets, such as `(folder)`.

    `columns` are written as --column takes them, and of `a|b` the first that holds values is read.
    A grade under `log_correct` is compared with ours. One under `correct` as well overrules ours.
    """

    format: str
    rows: Rows
    columns: str = ""
    model: str = ""  # the model, when it is only suggested, as by a folder's name
    is_plain: bool = False  # the other columns are the user's own, to be found by their names
    scores: Sequence[str] = ()  # the paths of its scores, of which one is chosen for `log_correct`
    pass_mark: float | None = None  # where the tool itself has one

    def sources(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for ours, paths in (column.split("=") for column in self.columns.split()):
            if not paths:
                found[ours] = []
            elif ours == "epoch" and len(set(map(str, self.rows.values(paths)))) < 2:
                continue  # it tells no samples apart
            elif (path := self.rows.first(*paths.split("|"))) or ours in ("response", "error"):
                found[ours] = [path or paths.split("|")[0]]
        return found


def recognise(rows: Rows) -> Log:
    logs = (import_module(f"{__name__}.{name}").read(rows) for name in FORMATS.split())
    return next(filter(None, logs), Log(f"a {rows.kind} table", rows, is_plain=True))


def no_replies(file: str) -> BrittlemapError:
    return BrittlemapError(
        f"{file} holds log-likelihoods, not replies, so there is no reasoning to read. "
        "Run a task in which the model generates text."
    )
