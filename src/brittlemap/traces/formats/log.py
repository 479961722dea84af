"""What a format makes of a file."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from brittlemap.core.errors import BrittlemapError
from brittlemap.traces.rows import Rows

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


def no_replies(file: str) -> BrittlemapError:
    return BrittlemapError(
        f"{file} holds log-likelihoods, not replies, so there is no reasoning to read. "
        "Run a task in which the model generates text."
    )
