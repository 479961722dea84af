"""An LLM proposes kinds of mistake from notes on failures, and sorts solutions into them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from textwrap import shorten
from typing import Any, ClassVar, Literal

from pydantic import BaseModel, field_validator

from brittlemap.llm.analyst import Part, Verdict
from brittlemap.llm.chat import Chat, Messages
from brittlemap.llm.failures import RequestFailed
from brittlemap.llm.prompts import conversation

OTHER, NONE = "other", "none"
MOST_KINDS, LONGEST_LABEL, LONGEST_TEXT = 10, 80, 400  # the last two in characters


class KindForm(BaseModel):
    label: str
    definition: str
    remedy: Literal["tool", "prompt", "grader", "benchmark", "training data"]
    advice: str

    @field_validator("remedy", mode="before")
    @classmethod
    def _any_case(cls, remedy: Any) -> str:
        return str(remedy).strip().lower().replace("_", " ")


class KindsForm(BaseModel):
    LENGTH: ClassVar[int] = 2
    kinds: list[KindForm]


class SortingForm(Verdict):
    kind: str | None

    def is_final(self) -> bool:
        return self.kind != NONE


@dataclass(frozen=True)
class BlindPart(Part):
    """Its case has no gold answer or reference. `kinds` has each label and definition."""

    kinds: tuple[tuple[str, str], ...] = ()
    form = SortingForm

    def conversation(self) -> Messages:
        kinds = [label if label == text else f"{label}: {text}" for label, text in self.kinds]
        return conversation("sorter", f"Kinds of mistake:\n{_listed(kinds)}\n\n{self.text()}")

    def check(self, found: SortingForm) -> SortingForm:
        """The kind is given as its `slug`."""
        given = found.kind or NONE
        named = {OTHER, NONE, *(slug(label) for label, _ in self.kinds)}
        kind = next((s for s in map(slug, (given, given.partition(":")[0])) if s in named), None)
        if kind is None:
            raise ValueError(f'"kind" must be a listed name, "{OTHER}" or "{NONE}"')
        return super().check(found.model_copy(update={"kind": kind}))


def propose(chat: Chat, notes: Sequence[str], known: Sequence[str]) -> list[KindForm] | Exception:
    """As many notes as the server takes are grouped. `known` kinds are not wanted again."""
    (found,) = chat.ask(KindsForm, [(proposal(notes, known), _tidied)])
    if isinstance(found, RequestFailed) and found.why == "too long" and len(notes) > 1:
        return propose(chat, notes[: len(notes) // 2], known)
    return found if isinstance(found, Exception) else found.kinds


def proposal(notes: Sequence[str], known: Sequence[str]) -> Messages:
    already = f"Known kinds:\n{_listed(known)}\n\n" if known else ""
    return conversation("kinds", f"{already}Notes:\n{_listed([n[:LONGEST_TEXT] for n in notes])}")


def slug(label: str) -> str:
    return "_".join(re.findall(r"\w+", label.casefold()))


def one_line(text: str) -> str:
    return " ".join("".join(char if char.isprintable() else " " for char in text).split())


def short(text: str, width: int = LONGEST_LABEL) -> str:
    """Cut between words, if it is written with spaces."""
    cut = shorten(text := one_line(text), width, placeholder="…")
    return cut if cut != "…" else f"{text[: width - 1]}…"


def _listed(texts: Sequence[str]) -> str:
    return "\n".join(f"- {one_line(text)}" for text in texts)


def _tidied(found: KindsForm) -> KindsForm:
    kinds = [
        KindForm(
            label=short(kind.label.strip(" .")),
            definition=short(kind.definition, LONGEST_TEXT),
            remedy=kind.remedy,
            advice=short(kind.advice, LONGEST_TEXT),
        )
        for kind in found.kinds
        if slug(kind.label) not in ("", OTHER, NONE) and kind.definition.strip()
    ]
    if not kinds:
        raise ValueError('"kinds" must list kinds that have a label and a definition')
    return KindsForm(kinds=kinds[:MOST_KINDS])
