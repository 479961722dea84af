"""The one guard for a table of traces, which may be a user's own or an edited one."""

from typing import Any

import numpy as np
import pandas as pd

from brittlemap.core.cases import Case
from brittlemap.core.columns import KEY, Cause
from brittlemap.core.errors import BrittlemapError

UNNAMED = "unnamed"  # the model of traces that name none
_TEXTS = ["question", "response", "answer", "gold", "reference", "skill", "finish_reason"]
_TEXTS += ["thinking", "format_fault"]
_ADVICE = "Read them with load_traces."


def checked(traces: Any, *needed: str) -> pd.DataFrame:
    """The traces in their order, numbered from 0, with a default for all that they lack.

    `needed` are the columns for which no default will do. `correct` is never made up, and where
    it is given, `status` and `cause` agree with it.
    """
    if not isinstance(traces, pd.DataFrame):
        raise BrittlemapError(f"Traces are a DataFrame, not a {type(traces).__name__}. {_ADVICE}")
    if missing := [name for name in needed if name not in traces]:
        raise BrittlemapError(f"The traces lack the column {', '.join(missing)}. {_ADVICE}")
    check_names(traces, "The traces")
    if traces.empty and "correct" in needed:
        raise BrittlemapError("The table of traces has no rows.")
    table = traces.reset_index(drop=True)
    row = table.index.to_series().astype(str)
    defaults = dict.fromkeys(_TEXTS, "") | {"model": UNNAMED, "trace_id": row}
    table = table.assign(**{name: _filled(table, name, value) for name, value in defaults.items()})
    table["prompt"] = _filled(table, "prompt", table["question"])
    table["problem_id"], table["group"] = _problems(table, _filled(table, "question", row))
    table["thinking_steps"] = table.reindex(columns=["thinking_steps"]).fillna(0).astype(int)
    if "steps" not in table:
        table["steps"] = [[text] for text in table["response"]]
    elif not all(map(pd.api.types.is_list_like, table["steps"])):
        raise BrittlemapError(f"The traces' steps are not lists, as after read_csv. {_ADVICE}")
    if (twice := table.duplicated(KEY)).any():
        model, trace = table.loc[twice, KEY].iloc[0]
        raise BrittlemapError(f"Two traces of {model} have the trace_id '{trace}'.")
    if "correct" in table:
        table["correct"] = correct = booleans(table["correct"], "The column 'correct'")
        status = _filled(table, "status", "wrong").replace("correct", "wrong")
        table["status"] = status.where(~correct, "correct")
        table["cause"] = _filled(table, "cause", Cause.REASONING.value).where(~correct, "")
        table["cause_detail"] = _filled(table, "cause_detail", "").where(~correct, "")
    return table


def cases_of(traces: pd.DataFrame) -> list[Case]:
    return [
        Case(row.question, list(row.steps), row.answer, row.gold, row.reference, row.trace_id)
        for row in traces.itertuples()
    ]


def for_loops(table: pd.DataFrame) -> pd.DataFrame:
    """With Python's strings in place of Arrow's, which are slow to go through one by one."""
    texts = [name for name, kind in table.dtypes.items() if kind == "str"]
    return table.astype(dict.fromkeys(texts, object))


def check_names(frame: pd.DataFrame, name: str) -> None:
    if frame.columns.has_duplicates:
        twice = frame.columns[frame.columns.duplicated()][0]
        raise BrittlemapError(f"{name}: two columns are named '{twice}'. Rename one of them.")


def booleans(values: pd.Series, what: str) -> np.ndarray:
    if missing := int(values.isna().sum()):
        raise BrittlemapError(
            f"{what} is empty for {missing:,} of the traces. Fill those in, or leave them out."
        )
    if len(other := values[~values.astype(object).isin([True, False])]):
        raise BrittlemapError(f"{what} must be true or false, but holds {other.tolist()[0]!r}.")
    return values.to_numpy(bool)


def _filled(table: pd.DataFrame, name: str, default: pd.Series | str) -> pd.Series:
    if name not in table:
        return pd.Series(default, table.index, str)
    given = table[name] if table[name].dtype == "str" else table[name].astype(object).astype(str)
    if isinstance(default, str) and not default:
        return given.fillna("")
    is_blank = given.isna() | (given == "")
    return given.mask(is_blank, default) if is_blank.any() else given


def _problems(table: pd.DataFrame, questions: pd.Series) -> tuple[pd.Series, pd.Series]:
    """Each trace's problem and group. Ids such as row numbers, under which the models were asked
    different questions, give way to the questions."""
    ids = _filled(table, "problem_id", questions)
    groups = _filled(table, "group", ids)
    if ids.str.fullmatch(r"\d{1,9}").all() and table["question"].ne("").all():
        asked = questions.groupby([ids, table["model"]]).min()
        if asked.groupby(level=0).nunique().gt(1).any():
            return questions, groups.where(groups != ids, questions)
    return ids, groups
