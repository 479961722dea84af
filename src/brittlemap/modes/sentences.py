"""The table of sentences, and the way back from it to the traces."""

import re

import numpy as np
import pandas as pd

from brittlemap.core.columns import KEY, require
from brittlemap.modes.answers import without_answer
from brittlemap.modes.story import Corpus, make_corpus
from brittlemap.text.sentences import split_sentences


def in_fixed_order(traces: pd.DataFrame) -> pd.DataFrame:
    """Sort by content, so that nothing later can depend on the order of the input."""
    keyed = traces.assign(text=traces["steps"].map("\n".join))
    order = ["model", "problem_id", "text", "status", "answer", "trace_id"]
    return keyed.sort_values(order, ignore_index=True).drop(columns="text")


def sentences(traces: pd.DataFrame) -> pd.DataFrame:
    """A row for every sentence of every step of every trace."""
    require(traces, *KEY, "problem_id", "steps")
    found = [
        (row, step, sentence)
        for row, steps in enumerate(traces["steps"])
        for step, text in enumerate(steps)
        for sentence in split_sentences(text)
    ]
    table = pd.DataFrame(found, columns=["row", "step", "text"])
    table = table.astype({"row": int, "step": int, "text": str})
    thought = np.asarray(traces.get("thinking_steps", np.zeros(len(traces))), dtype=float)
    table["thinking"] = table["step"] < thought[table["row"]]
    keys = traces[[*KEY, "problem_id"]].iloc[table.pop("row")].reset_index(drop=True)
    return pd.concat([keys, table], axis=1)


def trace_rows(table: pd.DataFrame, traces: pd.DataFrame) -> np.ndarray:
    """The position in `traces` of the trace that each row of `table` belongs to."""
    return pd.MultiIndex.from_frame(traces[KEY]).get_indexer(pd.MultiIndex.from_frame(table[KEY]))


def corpus_of(traces: pd.DataFrame, sentences: pd.DataFrame) -> Corpus:
    """What the modes are built from: the sentences, their questions and their models."""
    questions = traces.groupby("problem_id")["question"].transform("first").astype(object)
    row = trace_rows(sentences, traces)
    texts = pd.Series(blinded(traces, sentences["text"].tolist(), row), dtype=object)
    return make_corpus(texts, questions.iloc[row], sentences["model"], pd.factorize(row)[0])


def blinded(traces: pd.DataFrame, texts: list[str], row: np.ndarray) -> list[str]:
    """The sentences as the modes read them, without each trace's final answer. `row` is the
    position of each sentence's trace."""
    hidden = np.array(texts, dtype=object)
    answers, questions = text_column(traces, "answer"), text_column(traces, "question")
    for at, own in pd.Series(row).groupby(row).indices.items():
        hidden[own] = without_answer(hidden[own].tolist(), answers[at], questions[at])
    return hidden.tolist()


def text_column(table: pd.DataFrame, name: str) -> list[str]:
    """A column as strings, which are empty where a value or the whole column is missing."""
    if name not in table:
        return [""] * len(table)
    return table[name].astype("string").fillna("").tolist()


def matching(pattern: str, traces: pd.DataFrame, sentences: pd.DataFrame) -> np.ndarray:
    """Which traces have a sentence that matches a regular expression, whatever its case."""
    search = re.compile(pattern, re.IGNORECASE).search
    found = np.array([search(text) is not None for text in sentences["text"]], dtype=bool)
    return np.bincount(trace_rows(sentences[found], traces), minlength=len(traces)) > 0
