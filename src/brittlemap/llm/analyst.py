"""The LLM analyst: the first wrong step of a solution, its category and a reason."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from textwrap import shorten
from typing import Any, Literal, Self

from pydantic import BaseModel, field_validator, model_validator

from brittlemap.core.cases import CATEGORIES, REASONING, UNCATEGORIZED, Analyst, Case, Diagnosis
from brittlemap.core.endpoint import Endpoint
from brittlemap.core.errors import BrittlemapError
from brittlemap.core.messages import say
from brittlemap.llm.batch import Batch
from brittlemap.llm.chat import Chat, Messages, chat_batch, estimated_tokens, warn_failed
from brittlemap.llm.failures import RequestFailed
from brittlemap.llm.prompts import conversation, hanging

MARGIN = 1.5  # mathematics takes more tokens a character than prose
LONGEST_STEP = 2000  # characters, in a solution that is shown in parts
_STEP_NUMBER = re.compile(r"(?i)^[#*_\s]*step ?\d+[*_]*(?:[:.)](?!\d)| [-–]|$)[*_\s]*")
_ITEM_NUMBER = re.compile(r"^[#*_\s]*(\d+)[.)][*_]*\s+")


class Verdict(BaseModel):
    """The reason comes first, so that the model gives it before it chooses."""

    explanation: str
    step: int | None

    @field_validator("step", mode="before")
    @classmethod
    def _not_a_truth_value(cls, step: Any) -> Any:
        if isinstance(step, bool):
            raise ValueError("not a number")
        return step

    def is_final(self) -> bool:
        """Does it spare reading the rest of the solution?"""
        return self.step is not None


class FindingForm(Verdict):
    category: Literal[
        "Reasoning Error", "Calculation Error", "Misinterpretation Error", "Factual Invention"
    ]

    @model_validator(mode="before")
    @classmethod
    def _no_step_needs_no_category(cls, given: dict[str, Any]) -> dict[str, Any]:
        return given | {"category": REASONING} if given.get("step", 0) is None else given

    @field_validator("category", mode="before")
    @classmethod
    def _any_case(cls, name: Any) -> Any:
        plain = str(name).strip().lower().replace("_", " ")
        return next((c for c in CATEGORIES if c.lower() in (plain, f"{plain} error")), name)


def _unnumbered(steps: Sequence[str]) -> list[str]:
    """Without the numbers that the solution gave them, since the prompt gives its own."""
    items = [int(item[1]) for step in steps if (item := _ITEM_NUMBER.match(step))]
    if len(items) > 1 and all(n in (1, last + 1) for last, n in pairwise([0, *items])):
        steps = [_ITEM_NUMBER.sub("", step) for step in steps]
    return [_STEP_NUMBER.sub("", step) for step in steps]


@dataclass(frozen=True)
class Part:
    """What the analyst is shown of a solution at one time: some `steps`, or the whole."""

    case: Case
    steps: range | None = None

    def form(self) -> type[Verdict]:
        return FindingForm

    def shown(self) -> range:
        """A part comes with a few of the steps that lead up to it."""
        if self.steps is None:
            return range(len(self.case.steps))
        return range(max(0, self.steps.start - len(self.steps) // 8), self.steps.stop)

    def conversation(self) -> Messages:
        return conversation("analyst", self.text(), cached_as=self.text(verbatim=True))

    def text(self, verbatim: bool = False) -> str:
        case, longest = self.case, None if self.steps is None else LONGEST_STEP
        quoted, given = (str, case.steps) if verbatim else (hanging, _unnumbered(case.steps))
        steps = "\n".join(f"Step {n}: {quoted(given[n][:longest])}" for n in self.shown())
        if self.steps is not None:
            steps += (
                f"\n(This is one part of steps 0 to {len(case.steps) - 1}. No earlier step is "
                'wrong. If no step in this part is wrong either, "step" is null.)'
            )
        paragraphs = [
            f"Problem: {quoted(case.question)}",
            f"Solution:\n{steps}",
            case.answer and f"Its final answer: {quoted(case.answer)}",
            case.gold and f"The correct answer: {quoted(case.gold)}",
            case.reference and f"A correct solution:\n{quoted(case.reference)}",
        ]
        return "\n\n".join(filter(None, paragraphs))

    def check(self, finding: Any) -> Any:
        shown = self.shown()
        if finding.step is not None and finding.step not in shown:
            raise ValueError(f'"step" must be from {shown[0]} to {shown[-1]}')
        return finding

    def halves(self) -> list[Self]:
        if self.steps is not None and len(self.steps) == 1:
            return []
        steps = self.steps or self.shown()
        middle = len(steps) // 2
        return [replace(self, steps=half) for half in (steps[:middle], steps[middle:]) if half]

    def fits(self, endpoint: Endpoint) -> bool:
        size = estimated_tokens(self.conversation()) * MARGIN + endpoint.max_tokens
        return size <= (endpoint.context_tokens or size)

    def fitted(self, endpoint: Endpoint) -> list[Self]:
        """Parts that fit the context, if the endpoint states one or an earlier run has found it."""
        is_too_long = not self.fits(endpoint) and replace(self, steps=range(0)).fits(endpoint)
        if not (is_too_long or self._was_halved(endpoint)):
            return [self]
        return [part for half in self.halves() for part in half.fitted(endpoint)] or [self]

    def _was_halved(self, endpoint: Endpoint) -> bool:
        starts = [self]
        while halves := starts[-1].halves():
            starts.append(halves[0])
        batch = _batch(starts, endpoint)
        return bool(batch.replies) and batch.names[0] not in batch.replies


def llm_analyst(endpoint: Endpoint) -> Analyst:
    chat = Chat(endpoint, "analyst")

    def analyse(cases: Sequence[Case]) -> list[Diagnosis]:
        found = read(chat, [Part(case) for case in cases])
        report_failures(cases, found, f"They count as {UNCATEGORIZED}.")
        return [_diagnosis(found.get(row)) for row in range(len(cases))]

    return analyse


def read(chat: Chat, wholes: Sequence[Part]) -> dict[int, Any]:
    """The verdict on each solution that has steps, or why there is none. One that is too long for
    the model is read in parts, in order, until a part is wrong."""
    unread = _parts(wholes, chat.endpoint)
    found: dict[int, Verdict | Exception] = {}
    in_parts = set()
    while asked := {row: parts.pop(0) for row, parts in unread.items() if parts}:
        in_parts |= {row for row, part in asked.items() if part.steps}
        questions = [(part.conversation(), part.check) for part in asked.values()]
        replies = chat.ask(wholes[0].form(), questions)
        for (row, part), reply in zip(asked.items(), replies, strict=True):
            found[row] = reply
            if isinstance(reply, RequestFailed) and reply.why == "too long" and part.halves():
                halves = [some for half in part.halves() for some in half.fitted(chat.endpoint)]
                unread[row] = halves + unread[row]
            elif isinstance(reply, Exception) or reply.is_final():
                unread[row] = []
    if in_parts and chat.may_send:
        say(f"analyst: {len(in_parts):,} solutions were too long, and were read in parts")
    return found


def first_batch(wholes: Sequence[Part], endpoint: Endpoint) -> Batch:
    """What the analyst is asked first about each solution."""
    return _batch([parts[0] for parts in _parts(wholes, endpoint).values()], endpoint)


def report_failures(cases: Sequence[Case], found: Mapping[int, object], result: str) -> None:
    """Name the cases that got no usable reply. If none got one, there is no result at all."""
    failures = {
        f"{cases[row].name or row} ({shorten(cases[row].question, 50)})": reply
        for row, reply in found.items()
        if isinstance(reply, Exception)
    }
    if failures and all(isinstance(reply, Exception) for reply in found.values()):
        name, first = next(iter(failures.items()))
        raise BrittlemapError(f"The analyst gave no usable reply for any trace. {name}: {first}")
    warn_failed("analyst", failures, result)


def _batch(parts: Sequence[Part], endpoint: Endpoint) -> Batch:
    form = parts[0].form() if parts else FindingForm
    return chat_batch(endpoint, "analyst", [part.conversation() for part in parts], form)


def _parts(wholes: Sequence[Part], endpoint: Endpoint) -> dict[int, list[Part]]:
    return {row: part.fitted(endpoint) for row, part in enumerate(wholes) if len(part.case.steps)}


def _diagnosis(found: FindingForm | Exception | None) -> Diagnosis:
    if found is None:
        return Diagnosis(None, UNCATEGORIZED, "The reply shows no steps.")
    if isinstance(found, Exception):
        return Diagnosis(None, UNCATEGORIZED, f"The analyst gave no usable reply ({found}).")
    category = UNCATEGORIZED if found.step is None else found.category
    return Diagnosis(found.step, category, found.explanation.encode(errors="replace").decode())
