"""The generator: a model solves each problem, and its replies become rows of traces."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path

import pandas as pd
from pydantic import BaseModel

from brittlemap.core.endpoint import Endpoint, Served, as_endpoint
from brittlemap.core.errors import BrittlemapError
from brittlemap.core.messages import say, warn
from brittlemap.core.output import Output
from brittlemap.core.phrasing import plural
from brittlemap.llm.batch import Batch
from brittlemap.llm.cache import key, rejections
from brittlemap.llm.chat import chat_batch, complete, warn_rejected
from brittlemap.llm.failures import setting
from brittlemap.llm.prompts import conversation

COPIED = ("gold", "reference", "group", "skill")
DELIVERY = {"key_variable", "concurrency", "timeout", "retries"}  # settings that change no reply


class SolutionForm(BaseModel):
    steps: list[str]
    final_answer: str


class IncompleteError(BrittlemapError):
    """Some problems have no reply. `traces` holds those of the others."""

    def __init__(self, message: str, traces: pd.DataFrame) -> None:
        super().__init__(message)
        self.traces = traces


def generate(problems: pd.DataFrame, model: Served) -> pd.DataFrame:
    """A trace for each of `load_problems`' rows, in order. A reply is kept as it came.

    `model` is a served model's name, or its settings.
    """
    if not (isinstance(problems, pd.DataFrame) and {"id", "question"} <= set(problems.columns)):
        raise BrittlemapError("The problems need an id and a question, as load_problems gives.")
    endpoint, limit = as_endpoint(model), setting("generator", "max_tokens")
    batch = generator_batch(problems["question"], endpoint)
    complete(batch)
    replies = [batch.replies.get(name) for name in batch.names]
    asked = list(zip(map(str, problems["id"]), replies, strict=True))
    said = {f"id {id}": reply["said"] for id, reply in asked if reply and "rejected" in reply}
    if len(said) > 1 and all("rejected" in reply for reply in replies if reply):
        raise BrittlemapError(
            f"The server would take none of the prompts ({next(iter(said.values()))}). Check "
            f"{limit}, which counts towards the context. To ask again with the same settings, "
            f"delete {rejections()}."
        )
    warn_rejected("generator", said, "refused")
    if cut := sum(reply["finish_reason"] == "length" for reply in replies if reply):
        warn(f"{cut:,} of the replies reached the limit of {endpoint.max_tokens} tokens: {limit}.")
    if missing := [id for id, reply in asked if reply is None]:
        shown = ", ".join(missing[:10]) + (", ..." if len(missing) > 10 else "")
        raise IncompleteError(batch.shortfall(f"problems (id {shown})"), _traces(problems, batch))
    return _traces(problems, batch)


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
            f"{error} The traces of another model, setting or source count as another's file, "
            "which --overwrite sets aside."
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


def _traces(problems: pd.DataFrame, batch: Batch) -> pd.DataFrame:
    thinks = any("thinking" in reply for reply in batch.replies.values())
    records = problems.astype(object).fillna("").to_dict("records")
    return pd.DataFrame(
        {
            "id": problem["id"],
            "model": batch.endpoint.model,
            "question": problem["question"],
            **({"thinking": reply.get("thinking", "")} if thinks else {}),
            "response": reply["content"],
            "finish_reason": reply["finish_reason"],
            **{column: problem[column] for column in COPIED if problem.get(column, "") != ""},
        }
        for problem, name in zip(records, batch.names, strict=True)
        if (reply := batch.replies.get(name))
    )


def _save(traces: pd.DataFrame, output: Output, name: str, keep: Sequence[str] = ()) -> None:
    rows = (row.dropna().to_dict() for _, row in traces.iterrows())
    output.path(name).write_bytes("".join(json.dumps(row) + "\n" for row in rows).encode())
    output.commit(keep)
    say(f"Wrote {plural(len(traces), 'trace')} to {output.folder / name}")
