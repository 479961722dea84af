"""The LLM analyst: the first wrong step of a solution, its category and a reason."""

from collections.abc import Sequence
from dataclasses import dataclass
from textwrap import shorten
from typing import Any, Literal

from pydantic import BaseModel, field_validator

from brittlemap.core.cases import CATEGORIES, UNCATEGORIZED, Analyst, Case, Diagnosis
from brittlemap.core.endpoint import Endpoint
from brittlemap.core.messages import say, warn
from brittlemap.llm.batch import Batch
from brittlemap.llm.chat import Messages, ask, chat_batch, estimated_tokens, warn_rejected
from brittlemap.llm.failures import Rejected
from brittlemap.llm.prompts import conversation

MARGIN = 1.5  # mathematics takes more tokens a character than prose
LONGEST_STEP = 2000  # characters, in a solution that is shown in parts


class FindingForm(BaseModel):
    """The reason comes first, so that the model gives it before it chooses."""

    explanation: str
    step: int | None
    category: Literal[
        "Reasoning Error", "Calculation Error", "Misinterpretation Error", "Factual Invention"
    ]

    @field_validator("step", mode="before")
    @classmethod
    def _not_a_truth_value(cls, step: Any) -> Any:
        if isinstance(step, bool):
            raise ValueError("not a number")
        return step

    @field_validator("category", mode="before")
    @classmethod
    def _any_case(cls, name: Any) -> Any:
        plain = str(name).strip().lower().replace("_", " ")
        return next((c for c in CATEGORIES if c.lower() in (plain, f"{plain} error")), name)


@dataclass(frozen=True)
class Part:
    """What the analyst is shown of a solution at one time: some `steps`, or the whole."""

    case: Case
    steps: range | None = None

    def shown(self) -> range:
        """A part comes with a few of the steps that lead up to it."""
        if self.steps is None:
            return range(len(self.case.steps))
        return range(max(0, self.steps.start - len(self.steps) // 8), self.steps.stop)

    def conversation(self) -> Messages:
        case, longest = self.case, None if self.steps is None else LONGEST_STEP
        steps = "\n".join(f"Step {n}: {case.steps[n][:longest]}" for n in self.shown())
        if self.steps is not None:
            steps += (
                f"\n(This is one part of steps 0 to {len(case.steps) - 1}. No earlier step is "
                'wrong. If no step in this part is wrong either, "step" is null.)'
            )
        paragraphs = [
            f"Problem: {case.question}",
            f"Solution:\n{steps}",
            case.answer and f"Its final answer: {case.answer}",
            case.gold and f"The correct answer: {case.gold}",
            case.reference and f"A correct solution:\n{case.reference}",
        ]
        return conversation("analyst", "\n\n".join(filter(None, paragraphs)))

    def check(self, finding: FindingForm) -> FindingForm:
        shown = self.shown()
        if finding.step is not None and finding.step not in shown:
            raise ValueError(f'"step" must be from {shown[0]} to {shown[-1]}')
        return finding

    def halves(self) -> list["Part"]:
        if self.steps is not None and len(self.steps) == 1:
            return []
        steps = self.steps or self.shown()
        middle = len(steps) // 2
        return [Part(self.case, half) for half in (steps[:middle], steps[middle:]) if half]

    def fits(self, endpoint: Endpoint) -> bool:
        size = estimated_tokens(self.conversation()) * MARGIN + endpoint.max_tokens
        return size <= (endpoint.context_tokens or size)

    def fitted(self, endpoint: Endpoint) -> list["Part"]:
        """Parts that fit the context, if the endpoint states one and the problem alone fits it."""
        if self.fits(endpoint) or not Part(self.case, range(0)).fits(endpoint):
            return [self]
        return [part for half in self.halves() for part in half.fitted(endpoint)] or [self]


def llm_analyst(endpoint: Endpoint) -> Analyst:
    """A solution that is too long for the model is read in parts, in order, until one is wrong."""

    def analyse(cases: Sequence[Case]) -> list[Diagnosis]:
        unread = _parts(cases, endpoint)
        found: dict[int, FindingForm | Exception] = {}
        in_parts = set()
        while asked := {row: parts.pop(0) for row, parts in unread.items() if parts}:
            in_parts |= {row for row, part in asked.items() if part.steps}
            questions = [(part.conversation(), part.check) for part in asked.values()]
            replies = ask(endpoint, "analyst", FindingForm, questions)
            for (row, part), reply in zip(asked.items(), replies, strict=True):
                found[row] = reply
                if isinstance(reply, Rejected) and reply.why == "too long" and part.halves():
                    unread[row] = part.halves() + unread[row]
                elif isinstance(reply, Exception) or reply.step is not None:
                    unread[row] = []
        if in_parts:
            say(f"analyst: {len(in_parts):,} solutions were too long, and were read in parts")
        _report(cases, found)
        return [_diagnosis(found.get(row)) for row in range(len(cases))]

    return analyse


def first_batch(cases: Sequence[Case], endpoint: Endpoint) -> Batch:
    """What the analyst is asked first about each solution."""
    asked = [parts[0].conversation() for parts in _parts(cases, endpoint).values()]
    return chat_batch(endpoint, "analyst", asked, FindingForm)


def _parts(cases: Sequence[Case], endpoint: Endpoint) -> dict[int, list[Part]]:
    return {row: Part(case).fitted(endpoint) for row, case in enumerate(cases) if len(case.steps)}


def _report(cases: Sequence[Case], found: dict[int, FindingForm | Exception]) -> None:
    said = {
        f"{cases[row].name or row} ({shorten(cases[row].question, 50)})": str(reply)
        for row, reply in found.items()
        if isinstance(reply, Rejected)
    }
    warn_rejected("analyst", said, UNCATEGORIZED)
    if invalid := [reply for reply in found.values() if isinstance(reply, ValueError)]:
        warn(
            f"{len(invalid):,} of the analyst's {len(found):,} replies stayed invalid, and "
            f"count as {UNCATEGORIZED}. Of the first, {invalid[0]}."
        )


def _diagnosis(found: FindingForm | Exception | None) -> Diagnosis:
    if found is None:
        return Diagnosis(None, UNCATEGORIZED, "The reply shows no steps.")
    if isinstance(found, Rejected):
        return Diagnosis(None, UNCATEGORIZED, f"The analyst's server would not take it ({found}).")
    if isinstance(found, Exception):
        return Diagnosis(None, UNCATEGORIZED, f"The analyst's reply stayed invalid: {found}.")
    category = UNCATEGORIZED if found.step is None else found.category
    return Diagnosis(found.step, category, found.explanation.encode(errors="replace").decode())
