"""A check that each of a study's models can play its role, before any work is done."""

import uuid
from collections.abc import Mapping, Sequence

import pandas as pd

from brittlemap.core.cases import Case
from brittlemap.core.endpoint import Endpoint
from brittlemap.core.errors import BrittlemapError
from brittlemap.llm import cache
from brittlemap.llm.analyst import first_batch
from brittlemap.llm.batch import Batch, answered_before
from brittlemap.llm.chat import chat_batch
from brittlemap.llm.embedder import embedding_batch
from brittlemap.llm.generator import generator_batch
from brittlemap.llm.labeller import LabelForm, sample_conversation


def preflight_study(endpoints: Mapping[str, Endpoint], problems: pd.DataFrame | None) -> None:
    """Fail now if a key, a model or a setting would fail later. Each role gets one small request.

    Once a model has answered in its role, all of its work may be cached, so it is not asked and
    needs no key. But new traces mean new work for every role.
    """
    new_work = False
    if problems is not None and "generator" in endpoints:
        new_work = bool(generator_batch(problems["question"], endpoints["generator"]).requests)
    for role, endpoint in endpoints.items():
        if new_work or cache.load(answered_before(endpoint, role)) is None:
            unseen = uuid.uuid4().hex[:8]  # so that no cache has the reply
            probe = example(role, endpoint, f"{unseen}: What is 2 + 3?", [f"{unseen}: 2 + 3 = 6."])
            probe.send()
            if probe.errors:
                raise BrittlemapError(f"The {role} cannot be used. {probe.cause()}")


def example(role: str, endpoint: Endpoint, question: str, steps: Sequence[str]) -> Batch:
    """What a role would be asked about one problem and the steps of its solution."""
    if role == "generator":
        return generator_batch([question], endpoint)
    if role == "analyst":
        return first_batch([Case(question, steps)], endpoint)
    if role == "labeller":
        return chat_batch(endpoint, role, [sample_conversation(steps)], LabelForm)
    return embedding_batch(steps, endpoint)
