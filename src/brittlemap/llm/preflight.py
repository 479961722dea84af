"""A check that each of a study's models can play its role, before any work is done."""

import uuid
from collections.abc import Mapping, Sequence

import pandas as pd

from brittlemap.core.cases import Case
from brittlemap.core.endpoint import Endpoint
from brittlemap.core.errors import BrittlemapError
from brittlemap.llm import cache
from brittlemap.llm.analyst import Part, first_batch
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
    for probe in probes(endpoints, problems):
        probe.send()
        if probe.errors:
            raise BrittlemapError(f"The {probe.role} cannot be used. {probe.cause()}")


def probes(endpoints: Mapping[str, Endpoint], problems: pd.DataFrame | None) -> list[Batch]:
    new_work = False
    if problems is not None and "generator" in endpoints:
        new_work = bool(generator_batch(problems["question"], endpoints["generator"]).requests)
    return [
        example(role, endpoint, "What is 2 + 3?", ["2 + 3 = 6."])
        for role, endpoint in endpoints.items()
        if new_work or cache.load(answered_before(endpoint, role)) is None
    ]


def example(role: str, endpoint: Endpoint, question: str, steps: Sequence[str]) -> Batch:
    """What a role would be asked about one problem and the steps of its solution."""
    endpoint = endpoint.model_copy(update={"checkpoint": uuid.uuid4().hex})  # so it is not cached
    if role == "generator":
        return generator_batch([question], endpoint)
    if role == "analyst":
        return first_batch([Part(Case(question, steps))], endpoint)
    if role == "labeller":
        return chat_batch(endpoint, role, [sample_conversation(steps)], LabelForm)
    return embedding_batch(steps, endpoint)
