"""The columns and values that the stages share."""

from enum import StrEnum

KEY = ["model", "trace_id"]  # what names a trace


class Cause(StrEnum):
    """Why a trace failed. A correct trace has the empty string."""

    REASONING = "reasoning"
    UNFINISHED = "unfinished"
    LOOP = "loop"
    FORMAT = "format"  # the answer is not in the form asked for, and is not known to be wrong
    GRADE = "grade"  # the log's grade and ours disagree
    REFUSED = "refused"
