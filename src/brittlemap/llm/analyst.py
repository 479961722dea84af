"""The LLM analyst: the first wrong step of a solution, its category and a reason."""

from collections.abc import Sequence
from functools import partial
from textwrap import shorten
from typing import Any, Literal

from pydantic import BaseModel, field_validator

from brittlemap.core.cases import CATEGORIES, UNCATEGORIZED, Analyst, Case, Diagnosis
from brittlemap.core.endpoint import Endpoint
from brittlemap.core.messages import say, warn
from brittlemap.llm.batch import Batch
from brittlemap.llm.chat import Messages, chat_batch, estimated_tokens, warn_rejected
from brittlemap.llm.prompts import conversation
from brittlemap.llm.structured import NotTaken, ask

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


def _conversation(case: Case, part: range | None = None) -> Messages:
    """With `part`, only those steps are shown, and a few that lead up to them."""
    if part is None:
        steps = "\n".join(f"Step {number}: {step}" for number, step in enumerate(case.steps))
    else:
        steps = "\n".join(f"Step {n}: {case.steps[n][:LONGEST_STEP]}" for n in _shown(part))
        steps += (
            f"\n(This is one part of steps 0 to {len(case.steps) - 1}. No earlier step is wrong. "
            'If no step in this part is wrong either, "step" is null.)'
        )
    parts = [
        f"Problem: {case.question}",
        f"Solution:\n{steps}",
        case.answer and f"Its final answer: {case.answer}",
        case.gold and f"The correct answer: {case.gold}",
        case.reference and f"A correct solution:\n{case.reference}",
    ]
    return conversation("analyst", "\n\n".join(filter(None, parts)))


def llm_analyst(endpoint: Endpoint) -> Analyst:
    """A solution that is too long for the model is read in parts, in order, until one is wrong."""

    def analyse(cases: Sequence[Case]) -> list[Diagnosis]:
        unread = {row: _parts(case, endpoint) for row, case in enumerate(cases) if len(case.steps)}
        found: dict[int, FindingForm | ValueError] = {}
        in_parts = set()
        while asked := [(row, parts.pop(0)) for row, parts in unread.items() if parts]:
            in_parts |= {row for row, part in asked if part}
            conversations = [_conversation(cases[row], part) for row, part in asked]
            shown = [_shown(part) if part else range(len(cases[row].steps)) for row, part in asked]
            replies = ask(endpoint, "analyst", conversations, FindingForm, partial(_check, shown))
            for (row, part), reply in zip(asked, replies, strict=True):
                found[row] = reply
                too_long = isinstance(reply, NotTaken) and reply.too_long
                if too_long and (halves := _halves(cases[row], part)):
                    unread[row][:0] = halves
                elif isinstance(reply, ValueError) or reply.step is not None:
                    unread[row] = []
        if in_parts:
            say(f"analyst: {len(in_parts):,} solutions were too long, and were read in parts")
        _report(cases, found)
        return [_diagnosis(found.get(row)) for row in range(len(cases))]

    return analyse


def first_batch(cases: Sequence[Case], endpoint: Endpoint) -> Batch:
    """What the analyst is asked first about each solution."""
    asked = [_conversation(case, _parts(case, endpoint)[0]) for case in cases if len(case.steps)]
    return chat_batch(endpoint, "analyst", asked, FindingForm)


def _parts(case: Case, endpoint: Endpoint, part: range | None = None) -> list[range | None]:
    """Parts that fit the context, if the endpoint states one. None stands for the whole."""

    def fits(steps: range | None) -> bool:
        size = estimated_tokens(_conversation(case, steps)) * MARGIN + endpoint.max_tokens
        return size <= (endpoint.context_tokens or size)

    if fits(part) or not fits(range(0)) or not (halves := _halves(case, part)):
        return [part]
    return [piece for half in halves for piece in _parts(case, endpoint, half)]


def _halves(case: Case, part: range | None) -> list[range]:
    if part is not None and len(part) == 1:
        return []
    steps = part or range(len(case.steps))
    return [half for half in (steps[: len(steps) // 2], steps[len(steps) // 2 :]) if half]


def _shown(part: range) -> range:
    return range(max(0, part.start - len(part) // 8), part.stop)


def _check(shown: Sequence[range], position: int, finding: FindingForm) -> None:
    if finding.step is not None and finding.step not in shown[position]:
        raise ValueError(f'"step" must be from {shown[position][0]} to {shown[position][-1]}')


def _report(cases: Sequence[Case], found: dict[int, FindingForm | ValueError]) -> None:
    faults = {row: fault for row, fault in found.items() if isinstance(fault, ValueError)}
    said = {
        f"{cases[row].name or row} ({shorten(cases[row].question, 50)})": str(fault)
        for row, fault in faults.items()
        if isinstance(fault, NotTaken)
    }
    warn_rejected("analyst", said, UNCATEGORIZED)
    if invalid := [fault for fault in faults.values() if not isinstance(fault, NotTaken)]:
        warn(
            f"{len(invalid):,} of the analyst's {len(found):,} replies stayed invalid, and "
            f"count as {UNCATEGORIZED}. Of the first, {invalid[0]}."
        )


def _diagnosis(found: FindingForm | ValueError | None) -> Diagnosis:
    if found is None:
        return Diagnosis(None, UNCATEGORIZED, "The reply shows no steps.")
    if isinstance(found, NotTaken):
        return Diagnosis(None, UNCATEGORIZED, f"The analyst's server would not take it ({found}).")
    if isinstance(found, ValueError):
        return Diagnosis(None, UNCATEGORIZED, f"The analyst's reply stayed invalid: {found}.")
    category = UNCATEGORIZED if found.step is None else found.category
    return Diagnosis(found.step, category, found.explanation.encode(errors="replace").decode())
