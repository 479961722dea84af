"""The table of sentences, and the way back from it to the traces."""

import numpy as np
import pandas as pd

from brittlemap.core.columns import KEY
from brittlemap.core.frames import checked
from brittlemap.modes.answers import without_answer
from brittlemap.modes.corpus import Corpus
from brittlemap.text.sentences import split_sentences


def in_fixed_order(traces: pd.DataFrame) -> pd.DataFrame:
    """Sort by content, so that nothing later can depend on the order of the input."""
    keyed = traces.assign(text=traces["steps"].map("\n".join))
    order = ["model", "problem_id", "text", "status", "answer", "trace_id"]
    return keyed.sort_values(order, ignore_index=True).drop(columns="text")


def sentences(traces: pd.DataFrame) -> pd.DataFrame:
    """A row for every sentence of every step of every trace."""
    traces = checked(traces, "steps")
    found = [
        (row, step, sentence)
        for row, steps in enumerate(traces["steps"])
        for step, text in enumerate(steps)
        for sentence in split_sentences(text)
    ]
    table = pd.DataFrame(found, columns=["row", "step", "text"])
    table = table.astype({"row": int, "step": int, "text": str})
    table["thinking"] = table["step"] < traces["thinking_steps"].to_numpy()[table["row"]]
    keys = traces[[*KEY, "problem_id"]].iloc[table.pop("row")].reset_index(drop=True)
    return pd.concat([keys, table], axis=1)


def trace_rows(table: pd.DataFrame, traces: pd.DataFrame) -> np.ndarray:
    """The position in `traces` of the trace that each row of `table` belongs to."""
    return pd.MultiIndex.from_frame(traces[KEY]).get_indexer(pd.MultiIndex.from_frame(table[KEY]))


def corpus_of(traces: pd.DataFrame, sentences: pd.DataFrame) -> Corpus:
    """The sentences of checked traces as the modes read them, without each trace's final answer."""
    row, texts = trace_rows(sentences, traces), sentences["text"].to_numpy(object, copy=True)
    answers, questions = traces["answer"].tolist(), traces["question"].tolist()
    for at, own in pd.Series(row).groupby(row).indices.items():
        texts[own] = without_answer(texts[own].tolist(), answers[at], questions[at])
    return Corpus.of(texts.tolist(), row, traces).without_stray_symbols()
