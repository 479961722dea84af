"""The generator: a model solves each problem, and its replies become rows of traces."""

import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import pandas as pd
from pydantic import BaseModel

from brittlemap.core.endpoint import Endpoint, Served, as_endpoint
from brittlemap.core.errors import BrittlemapError
from brittlemap.core.messages import say, warn
from brittlemap.core.output import Output
from brittlemap.core.phrasing import plural
from brittlemap.llm.batch import Batch
from brittlemap.llm.cache import key
from brittlemap.llm.chat import chat_batch, own_failures, warn_failed
from brittlemap.llm.failures import Rejected, setting
from brittlemap.llm.prompts import conversation
from brittlemap.llm.replies import said

COPIED = ("gold", "reference", "group", "skill")
DELIVERY = {"key_variable", "concurrency", "timeout", "retries", "checkpoint"}  # of the same job


class SolutionForm(BaseModel):
    steps: list[str]
    final_answer: str


class IncompleteError(BrittlemapError):
    """Some problems have no reply. `traces` holds those of the others."""

    def __init__(self, message: str, traces: pd.DataFrame) -> None:
        super().__init__(message)
        self.traces = traces


def generate(problems: pd.DataFrame, model: Served) -> pd.DataFrame:
    """Have a served model solve the problems: a row for each reply, in order, for `load_traces`.

    `model` is its name, or its settings. Replies are cached, so the same call resumes.
    """
    if not (isinstance(problems, pd.DataFrame) and {"id", "question"} <= set(problems.columns)):
        raise BrittlemapError("The problems need an id and a question, as load_problems gives.")
    endpoint, limit = as_endpoint(model), setting("generator", "max_tokens")
    batch = generator_batch(problems["question"], endpoint)
    batch.send()
    own = own_failures(batch, len(batch.inputs)) if batch.replies else {}
    rejected = {name: failure for name, failure in own.items() if isinstance(failure, Rejected)}
    asked = list(zip(map(str, problems["id"]), batch.names, strict=True))
    named = {f"id {id}": rejected[name] for id, name in asked if name in rejected}
    warn_failed("generator", named, "Each is written with its error, and is not graded.")
    if cut := sum(reply["finish_reason"] == "length" for reply in batch.replies.values()):
        warn(f"{cut:,} of the replies were cut off at {endpoint.max_tokens} tokens. Raise {limit}.")
    traces = traces_of(problems, batch, rejected)
    if missing := [id for id, name in asked if name not in batch.replies and name not in rejected]:
        shown = ", ".join(missing[:10]) + (", ..." if len(missing) > 10 else "")
        message = batch.shortfall(f"problems (id {shown})")
        if any(getattr(error, "why", "") == "too long" for error in batch.errors.values()):
            message += f" The context must hold both the prompt and the reply: lower {limit}."
        raise IncompleteError(message, traces)
    return traces


def generate_file(
    problems: pd.DataFrame, endpoint: Endpoint, out: Path, source: Sequence[object], overwrite: bool
) -> None:
    """Write the traces to `out`, or beside it if some are missing. `source` names the problems.

    The owner is this job, so another model, setting or source does not replace its traces.
    """
    job = key(endpoint.model_dump(mode="json", exclude=DELIVERY), *source)[:12]
    whole, part = out.name, out.with_suffix(".incomplete.jsonl").name
    try:
        output = Output(out.parent, f"generate {whole} {job}", [whole, part], overwrite=overwrite)
    except BrittlemapError as error:
        raise BrittlemapError(
            f"{error} That also holds for traces from another model, other settings or other "
            "problems. Or add --overwrite, which renames the file that is in the way."
        ) from None
    with output:
        try:
            _save(generate(problems, endpoint), output, whole)
        except IncompleteError as error:
            if len(error.traces):
                _save(error.traces, output, part, keep=[whole])
            raise


def generator_batch(questions: Iterable[str], endpoint: Endpoint) -> Batch:
    conversations = [conversation("generator", question) for question in questions]
    return chat_batch(endpoint, "generator", conversations, SolutionForm)


def traces_of(
    problems: pd.DataFrame, batch: Batch, rejected: Mapping[str, Exception]
) -> pd.DataFrame:
    thinks = any("thinking" in reply for reply in batch.replies.values())
    rows = []
    records = problems.astype(object).fillna("").to_dict("records")
    for problem, name in zip(records, batch.names, strict=True):
        row = {"id": problem["id"], "model": batch.endpoint.model, "question": problem["question"]}
        if reply := batch.replies.get(name):
            thinking, response = reply.get("thinking", ""), said(reply)
            row |= {"thinking": "" if thinking.strip() == response else thinking} if thinks else {}
            row |= {"response": response, "finish_reason": reply["finish_reason"]}
        elif name in rejected:
            row |= {"response": "", "finish_reason": "error", "error": str(rejected[name])}
        else:
            continue
        rows.append(row | {c: problem[c] for c in COPIED if problem.get(c, "") != ""})
    return pd.DataFrame(rows)


def _save(traces: pd.DataFrame, output: Output, name: str, keep: Sequence[str] = ()) -> None:
    rows = (row.dropna().to_dict() for _, row in traces.iterrows())
    output.path(name).write_bytes("".join(json.dumps(row) + "\n" for row in rows).encode())
    output.commit(keep)
    say(f"Wrote {plural(len(traces), 'trace')} to {output.folder / name}")
