"""The LLM labeller: a short name for the operation that a sample of sentences shares."""

from collections.abc import Callable, Sequence
from textwrap import shorten

from pydantic import BaseModel

from brittlemap.core.endpoint import Endpoint
from brittlemap.core.messages import warn
from brittlemap.llm.chat import Messages
from brittlemap.llm.prompts import conversation
from brittlemap.llm.structured import ask

LONGEST_SENTENCE, LONGEST_LABEL = 400, 100  # characters


class LabelForm(BaseModel):
    label: str


def sample_conversation(sentences: Sequence[str]) -> Messages:
    """A mode's sample comes with `others`, the sentences to tell it from. A cluster's does not."""
    others = getattr(sentences, "others", None)
    if others is None:
        return conversation("labeller", _listed(sentences))
    return conversation("contrast", f"Group:\n{_listed(sentences)}\n\nOthers:\n{_listed(others)}")


def _listed(sentences: Sequence[str]) -> str:
    return "\n".join(f"- {' '.join(text.split())[:LONGEST_SENTENCE]}" for text in sentences)


def llm_labeller(endpoint: Endpoint) -> Callable[[Sequence[Sequence[str]]], list[str]]:
    """A group that gets no usable name has the empty one, and so keeps its local label."""

    def label(samples: Sequence[Sequence[str]]) -> list[str]:
        conversations = [sample_conversation(sample) for sample in samples if len(sample)]
        found = ask(endpoint, "labeller", conversations, LabelForm, _check)
        if invalid := sum(isinstance(value, ValueError) for value in found):
            warn(f"The labeller gave no usable name for {invalid:,} of its {len(found):,} groups.")
        labels = ("" if isinstance(value, ValueError) else _tidy(value) for value in found)
        return [next(labels) if len(sample) else "" for sample in samples]

    return label


def _check(position: int, value: LabelForm) -> None:
    if not any(map(str.isalnum, _tidy(value))):
        raise ValueError('"label" must be a few words')


def _tidy(value: LabelForm) -> str:
    printable = "".join(char if char.isprintable() else " " for char in value.label)
    return shorten(printable.strip().removesuffix("."), LONGEST_LABEL, placeholder="...")
