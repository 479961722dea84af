"""How well the acts recover the function tags of Thought Anchors, beside single keywords.

The tags are model-labelled, by their publisher. The cues were written, and each tag's keyword is
chosen, on the DEVELOPMENT problems. The figures are for the others.
"""

import json
import time
from typing import Any

import numpy as np
import pandas as pd
from harness import main
from sklearn.feature_extraction.text import CountVectorizer

from brittlemap.core import sources
from brittlemap.modes.book import Entries
from brittlemap.modes.corpus import Corpus

DEVELOPMENT = [f"problem_{number}" for number in (330, 1591, 2236, 4164, 6596)]
TAGS = {  # with the keys of their acts in the book
    "problem_setup": ["restatement"],
    "plan_generation": ["plan", "alternative"],
    "fact_retrieval": ["recall", "fact"],
    "active_computation": ["calculation"],
    "uncertainty_management": ["doubt", "retraction"],
    "result_consolidation": ["conclusion", "absence"],
    "self_checking": ["check"],
    "final_answer_emission": ["answer"],
}


def tagged() -> pd.DataFrame:
    rows = [
        (name.split("/")[-2], chunk["chunk"], chunk["function_tags"][0])
        for name in sources.pins()
        if name.endswith("chunks_labeled.json")
        for chunk in json.loads(sources.fetch(name).read_text(encoding="utf-8"))
    ]
    return pd.DataFrame(rows, columns=["problem", "text", "tag"])


def f1(found: Any, truth: np.ndarray) -> np.ndarray:
    """Of each column of `found`."""
    return 2 * (truth.astype(int) @ found) / (np.ravel(found.sum(axis=0)) + truth.sum())


def acts() -> dict[str, Any]:
    table = tagged()
    seen = table["problem"].isin(DEVELOPMENT).to_numpy()
    traces = table.assign(model="", problem_id=table["problem"], question="")
    corpus = Corpus.of(table["text"].tolist(), np.arange(len(table)), traces)
    reader, started = Entries.fit("act"), time.process_time()
    acts = reader.transform(corpus).toarray()
    seconds = time.process_time() - started
    counter = CountVectorizer(token_pattern=r"[a-z']+|[^\w\s]", binary=True)
    words = counter.fit_transform(table["text"])
    rows = {}
    for tag, names in TAGS.items():
        truth = (table["tag"] == tag).to_numpy()
        found = acts[:, [reader.cues.index(name) for name in names]].any(axis=1, keepdims=True)
        keyword = f1(words[seen], truth[seen]).argmax()
        rows[tag] = {
            "sentences": int(truth[~seen].sum()),
            "precision": truth[~seen & found[:, 0]].mean(),
            "recall": found[~seen & truth].mean(),
            "f1": f1(found[~seen], truth[~seen])[0],
            "keyword": counter.get_feature_names_out()[keyword],
            "keyword_f1": f1(words[~seen], truth[~seen])[keyword],
            "development_f1": f1(found[seen], truth[seen])[0],
        }
    scores = pd.DataFrame.from_dict(rows, orient="index")
    return {
        "tags": scores.round(2).to_dict("index"),
        "mean": scores[["f1", "keyword_f1", "development_f1"]].mean().round(2).to_dict(),
        "sentences": int((~seen).sum()),
        "microseconds_a_sentence": round(1e6 * seconds / len(table)),
    }


if __name__ == "__main__":
    main(acts)
