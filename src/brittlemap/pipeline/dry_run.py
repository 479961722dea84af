"""A dry run: the requests and tokens to come, net of the cache. It sends nothing."""

from collections.abc import Sequence
from math import ceil

import pandas as pd

import brittlemap as bm
from brittlemap.account import kinds
from brittlemap.core.cases import UNCATEGORIZED, Case, Diagnosis
from brittlemap.core.endpoint import Endpoint
from brittlemap.core.study import Study
from brittlemap.llm import cost
from brittlemap.llm.analyst import Part, first_batch
from brittlemap.llm.chat import chat_batch
from brittlemap.llm.checkpoints import Checkpoint
from brittlemap.llm.embedder import embedding_batch
from brittlemap.llm.generator import generator_batch, traces_of
from brittlemap.llm.labeller import LabelForm, sample_conversation
from brittlemap.llm.preflight import example, probes

# Round guesses, for traces that do not exist yet.
WRONG_SHARE, STEPS_PER_TRACE, STEP_CHARACTERS, STEPS_PER_LABEL = 0.25, 4, 80, 12
NOTHING = "No served model is named, so nothing will be sent."


def dry_run(study: Study) -> str:
    """A table with a row for each job that an endpoint does."""
    if not (roles := study.endpoints()):
        return NOTHING
    problems = bm.load_problems(study) if study.generator else None
    rows = [cost.row(batch, f"try the {batch.role}") for batch in probes(roles, problems)]
    if study.quick:  # it embeds nothing
        roles.pop("embedder", None)
    if problems is None:
        rows += _of_traces(study, bm.load_traces(study))
    else:
        rows.append(cost.row(batch := generator_batch(problems["question"], roles["generator"])))
        if batch.requests:
            rows += [_guess(role, roles[role], problems) for role in roles if role != "generator"]
        else:
            made = traces_of(problems, batch, {})
            rows += _of_traces(study, bm.load_traces(made, columns={"response": "response"}))
    jobs = {"generator": 1, "analyst": 2, "labeller": 2 - study.quick, "embedder": 3}
    for role, endpoint in roles.items():
        rows += cost.checks(Checkpoint(endpoint, role), jobs[role], is_run=True)
    return cost.plan(rows)


def dry_diagnose(traces: pd.DataFrame, analyst: Endpoint | None) -> str:
    if analyst is None:
        return NOTHING
    return cost.plan([_diagnosing(traces, analyst), *cost.checks(Checkpoint(analyst, "analyst"))])


def _diagnosing(traces: pd.DataFrame, analyst: Endpoint) -> pd.Series:
    parts = list[Part]()

    def analyse(cases: Sequence[Case]) -> list[Diagnosis]:
        parts.extend(map(Part, cases))
        return [Diagnosis(None, UNCATEGORIZED, "")] * len(cases)

    bm.diagnose(traces, analyse)
    return cost.row(first_batch(parts, analyst))


def _of_traces(study: Study, traces: pd.DataFrame) -> list[pd.Series]:
    """Take the stages' own steps, with stand-ins that note what each model would be asked."""
    rows, samples, sentences = [], list[Sequence[str]](), bm.sentences(traces)
    embedder: Endpoint | str | None = None if study.quick else study.local_embedder

    def label(groups: Sequence[Sequence[str]]) -> list[str]:
        samples.extend(filter(len, groups))
        return [""] * len(groups)

    if study.analyst:
        rows.append(_diagnosing(traces, study.analyst))
        rows += kinds.costs(traces, study.analyst, study.kinds, is_diagnosed=True)
    if study.embedder and not study.quick:
        rows.append(cost.row(batch := embedding_batch(sentences["text"].tolist(), study.embedder)))
        embedder = None if batch.requests else batch.pinned()
    if study.labeller:
        bm.find_modes(traces, labeller=label, seed=study.seed, **study.modes.model_dump())
        if embedder:
            vectors, settings = bm.embed(sentences["text"], embedder), study.clusters.model_dump()
            bm.find_clusters(sentences, vectors, labeller=label, seed=study.seed, **settings)
        asked = [sample_conversation(sample) for sample in samples]
        rows.append(cost.row(chat_batch(study.labeller, "labeller", asked, LabelForm)))
        if not (embedder or study.quick):
            typical = example(
                "labeller", study.labeller, "", sentences["text"][:STEPS_PER_LABEL].tolist()
            )
            rows.append(cost.row(typical, "label clusters", len(sentences) / STEPS_PER_LABEL, True))
    return rows


def _guess(role: str, endpoint: Endpoint, problems: pd.DataFrame) -> pd.Series:
    """For a role whose input does not exist yet: a typical request, times a likely number."""
    n_steps, wrong = STEPS_PER_TRACE * len(problems), WRONG_SHARE * len(problems)
    correct = min(len(problems) - wrong, max(wrong, kinds.FEWEST_CORRECT), kinds.MOST_CORRECT)
    requests, steps_each = {
        "analyst": (2 * wrong + 1 + correct, STEPS_PER_TRACE),
        "labeller": (n_steps / STEPS_PER_LABEL, STEPS_PER_LABEL),
        "embedder": (n_steps / endpoint.batch_size + 1, min(n_steps, endpoint.batch_size)),
    }[role]
    question = "x" * int((problems["question"] + problems["reference"]).str.len().mean())
    steps = [str(number).ljust(STEP_CHARACTERS, "x") for number in range(steps_each)]
    return cost.row(example(role, endpoint, question, steps), times=ceil(requests), is_guess=True)
