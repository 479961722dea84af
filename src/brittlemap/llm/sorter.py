"""An LLM proposes kinds of mistake from notes on failures, and sorts solutions into them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, Field, create_model

from brittlemap.llm.analyst import Part, Verdict
from brittlemap.llm.chat import Chat, Messages
from brittlemap.llm.prompts import conversation, listed

OTHER, NONE, MOST_KINDS = "other", "none", 10


def slug(label: object) -> str:
    return "_".join(re.findall(r"\w+", str(label).casefold()))


class KindForm(BaseModel):
    label: str
    definition: str
    remedy: Annotated[
        Literal["tool", "prompt", "grader", "benchmark", "training data"],
        BeforeValidator(lambda remedy: slug(remedy).replace("_", " ")),
    ]
    advice: str


class KindsForm(BaseModel):
    kinds: list[KindForm] = Field(min_length=1)


class SortingForm(Verdict):
    kind: str

    def is_final(self) -> bool:
        return self.kind != NONE


@dataclass(frozen=True)
class BlindPart(Part):
    """Its case has no gold answer or reference. `kinds` has each label and definition."""

    kinds: tuple[tuple[str, str], ...] = ()

    def conversation(self) -> Messages:
        kinds = [label if label == text else f"{label}: {text}" for label, text in self.kinds]
        return conversation("sorter", f"Kinds of mistake:\n{listed(kinds)}\n\n{self.text()}")

    def form(self) -> type[Verdict]:
        """It lists the names, to which a server can hold a small model. A null reads as "none"."""
        names = {slug(name): name for name in (*dict(self.kinds), OTHER, NONE)}
        known = Field(json_schema_extra={"enum": [*names.values()]})
        named = BeforeValidator(lambda given: names.get(slug(given)))
        return create_model(
            "SortingForm", __base__=SortingForm, kind=(Annotated[str, named], known)
        )


def propose(chat: Chat, notes: Sequence[str], known: Sequence[str]) -> list[KindForm] | Exception:
    """As many notes as the server takes are grouped. `known` kinds are not wanted again."""
    (found,) = chat.ask(KindsForm, [(proposal(notes, known), lambda form: form)])
    if getattr(found, "why", "") == "too long" and len(notes) > 1:
        return propose(chat, notes[: len(notes) // 2], known)
    return found if isinstance(found, Exception) else found.kinds[:MOST_KINDS]


def proposal(notes: Sequence[str], known: Sequence[str]) -> Messages:
    already = f"Known kinds:\n{listed(known)}\n\n" if known else ""
    return conversation("kinds", f"{already}Notes:\n{listed(notes)}")
