"""The LLM labeller: a short name for the operation that a sample of sentences shares."""

from collections.abc import Callable, Sequence

from pydantic import BaseModel

from brittlemap.core.endpoint import Endpoint
from brittlemap.core.messages import warn
from brittlemap.llm.chat import Chat, Messages
from brittlemap.llm.prompts import conversation, listed, one_line

LONGEST_LABEL = 100  # characters


class LabelForm(BaseModel):
    label: str


def sample_conversation(sentences: Sequence[str]) -> Messages:
    """A mode's sample comes with `others`, the sentences to tell it from. A cluster's does not."""
    others = getattr(sentences, "others", None)
    if others is None:
        return conversation("labeller", listed(sentences))
    return conversation("contrast", f"Group:\n{listed(sentences)}\n\nOthers:\n{listed(others)}")


def llm_labeller(endpoint: Endpoint) -> Callable[[Sequence[Sequence[str]]], list[str]]:
    """A group that gets no usable name has the empty one, and so keeps its local label."""
    chat = Chat(endpoint, "labeller")

    def label(samples: Sequence[Sequence[str]]) -> list[str]:
        questions = [(sample_conversation(sample), _tidied) for sample in samples if len(sample)]
        found = chat.ask(LabelForm, questions)
        if faults := [value for value in found if isinstance(value, Exception)]:
            warn(f"The labeller gave no usable name for {len(faults):,} groups: {faults[0]}")
        labels = ("" if isinstance(value, Exception) else value.label for value in found)
        return [next(labels) if len(sample) else "" for sample in samples]

    return label


def _tidied(value: LabelForm) -> LabelForm:
    label = one_line(value.label.strip().removesuffix("."), LONGEST_LABEL)
    if not any(map(str.isalnum, label)):
        raise ValueError('"label" must be a few words')
    return LabelForm(label=label)
