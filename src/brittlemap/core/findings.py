"""What a run found, as records. The terminal, the explorer and the PDF each render them."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, Self

from brittlemap.core.columns import Cause


class Topic(StrEnum):
    """What a finding is about, in the order of the report."""

    OVERVIEW = "overview"  # accuracy, and whether the log was read right
    CAUSE = "cause"  # failures that are not reasoning at all
    PROBLEM = "problem"  # "fails problems that..."
    TRACE = "trace"  # "fails when it..."
    MODELS = "models"  # several models compared
    NOTE = "note"  # the analyst, the paper's clusters, and what could not be detected


HEADINGS = {
    Topic.OVERVIEW: "Overall",
    Topic.CAUSE: "Failures that are not reasoning",
    Topic.PROBLEM: "Hard problems",
    Topic.TRACE: "Suspect steps",
    Topic.MODELS: "Across models",
    Topic.NOTE: "Notes",
}
CAUSES = {
    Cause.REASONING: "Reasoning",
    Cause.UNFINISHED: "Unfinished",
    Cause.LOOP: "Loop",
    Cause.FORMAT: "Format",
    Cause.GRADE: "Disputed grade",
    Cause.REFUSED: "Refused",
}


@dataclass(frozen=True)
class Finding:
    """One card. Text is plain and complete: show it, and never parse it."""

    topic: Topic
    headline: str  # one plain sentence
    evidence: str = ""  # the rate beside the baseline, and the share of failures covered
    examples: list[str] = field(default_factory=list)  # quoted from the traces
    advice: str = ""  # what to do next
    small_print: str = ""  # the statistics
    caveats: list[str] = field(default_factory=list)  # what else could explain it, or was left out
    kind: str = ""  # the template that worded it, such as "accuracy" or "mode"
    model: str | None = None
    mode_id: int | None = None
    cause: str | None = None
    verdict: str | None = None
    rate: float | None = None
    baseline: float | None = None
    failure_share: float | None = None
    rows: list[dict[str, Any]] = field(default_factory=list)  # of the account, or of its breakdown

    @property
    def footnote(self) -> str:
        """The statistics and then the caveats, as they are printed under the card."""
        return " ".join([self.small_print, *self.caveats]).strip()


class HypothesisId(int):
    """The `mode_id` of a user's hypothesis. No run holds that mode, so its id brings its traces.

    It is negative, so that it is never taken for a mode of a map.
    """

    label: str
    traces: tuple[tuple[str, str], ...]  # each one's model and trace_id

    def __new__(cls, number: int, label: str = "", traces: tuple = ()) -> Self:
        made = super().__new__(cls, number)
        made.label, made.traces = label, traces
        return made
