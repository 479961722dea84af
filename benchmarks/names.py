"""How well a name picks out its mode's unseen sentences, in logs that the book was not written on.

The finest operations are named from half of a log's problems, and the names are tried on the
other half in two ways: by the name's pattern, and by a reader that has only the name's words (the
embedder, ranking sentences by their likeness to the name).
"""

import re
import time
from typing import Any

import numpy as np
import pandas as pd
from harness import main
from sklearn.metrics import roc_auc_score

import brittlemap as bm
from brittlemap.core import sources
from brittlemap.modes.names import name_modes
from brittlemap.modes.names.book import book
from brittlemap.modes.names.patterns import Matcher
from brittlemap.text.words import index

LOGS = {
    "GSM8K, claude-3-haiku": r"gsm/claude-3-haiku.*json",
    "CRUXEval, gpt-4o": r"crux/gpt-4o.*json",
    "AMC, Llama 3B": r"step_800/.*json",
    "reasoning-gym, Llama 70B": r"zero-shot/.*/(calendar|gcd|leg|time)\w*.json",
}
SAMPLES, READ = 3, 1000  # traces of a problem; unseen sentences that the reader ranks


def tried(pattern: str) -> dict[str, Any]:
    files = [sources.fetch(name) for name in sources.pins() if re.search(f"{pattern}$", name)]
    traces = bm.load_traces(files).groupby("problem_id").head(SAMPLES)
    modes = bm.find_modes(traces)
    placed, table = modes.place(traces), modes.table.query("kind == 'operation' and base_id.isna()")
    texts, holds = placed.sentences["text"].to_numpy(object), placed.holds.tocsr()[:, table.index]
    problem = pd.factorize(placed.sentences["problem_id"], sort=True)[0]
    seen, unseen = np.flatnonzero(problem % 2 == 0), np.flatnonzero(problem % 2 == 1)
    started = time.process_time()
    names = name_modes(table, holds[seen], texts[seen].tolist(), problem[seen] // 2)
    seconds = time.process_time() - started

    matcher, members = Matcher(index(texts[unseen]), book()["terms"]), holds[unseen].toarray()
    read = np.random.default_rng(0).permutation(len(unseen))[:READ]
    likeness = bm.embed(texts[unseen[read]].tolist()) @ bm.embed(names["label"].tolist()).T
    rows = []
    for mode in np.flatnonzero(table["is_leaf"] & members[read].any(axis=0)):
        name, inside = names.iloc[mode], members[:, mode]
        found = matcher(name["pattern"])
        rows.append(
            {
                "from_book": not name["label"].startswith(("writing steps like", "taking assor")),
                "assorted": not name["pattern"],
                "claimed_fit": name["name_fit"],
                "of_its_own": found[inside].mean(),
                "of_others": found[~inside].mean(),
                "reader_auc": roc_auc_score(inside[read], likeness[:, mode]),
            }
        )
    leaves = pd.DataFrame(rows)
    named = leaves[~leaves["assorted"]]
    figures = {
        **leaves[["from_book", "assorted", "reader_auc"]].mean(),
        **named[["claimed_fit", "of_its_own", "of_others"]].mean(),
        "cpu_seconds": seconds,
    }
    return {"leaves": len(leaves), **{key: round(value, 2) for key, value in figures.items()}}


def name_fit() -> dict[str, Any]:
    return {log: tried(pattern) for log, pattern in LOGS.items()}


if __name__ == "__main__":
    main(name_fit)
