"""Choose training examples from a pool: for the weaknesses, for replay, and at random."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from brittlemap.grading.replies import parse_reply
from brittlemap.repair.copies import near_copies, plain
from brittlemap.repair.weakness import Weakness, solution

TARGETED, FILLER, REPLAY, CONTROL = "targeted", "likely to fail", "replay", "control"
SHORTLIST = 10_000  # problems beyond those wanted, among which variety is sought
KIND = 3  # what a failure owed to a problem's kind adds to its worth, beside its risk
REPEAT = 0.3  # the cosine from which two problems teach much the same


def usable(pool: pd.DataFrame, evaluation: pd.DataFrame) -> tuple[pd.DataFrame, dict[str, int]]:
    """The problems that may be trained on, and how many were set aside for each reason."""
    pool = pool.reset_index(drop=True)
    texts = pool["question"].map(plain)
    exact = texts.isin(evaluation["question"].map(plain))
    near = near_copies(pool, evaluation.drop_duplicates("question")) & ~exact
    unsolved = (pool["reference"].str.strip() == "") & ~exact & ~near
    kept = ~(exact | near | unsolved)
    repeated = texts[kept].duplicated()
    counts = {"evaluation": exact, "near_copies": near, "unsolved": unsolved, "repeated": repeated}
    return pool[kept][~repeated], {"pool": len(pool)} | {k: int(v.sum()) for k, v in counts.items()}


def choose(
    weakness: Weakness, pool: pd.DataFrame, size: int, replay: float, seed: int
) -> pd.DataFrame:
    """`size` problems in a shuffled order, each with its `role`, `risk`, `mode_id` and `label`.

    Targeted problems belong to a finding. They come first, with those of a kind that fails beyond
    its length, and the likeliest to fail fill any places left. Replay is drawn from the rest.
    """
    belongs, risk, excess, wording = weakness.assess(pool)
    targeted, worth = belongs.sum(axis=1) > 0, risk + KIND * excess
    leading = targeted if weakness.named else targeted | (excess > 0)
    role = np.full(len(pool), "", dtype=object)
    wanted = size - round(size * replay)
    for rows in map(np.flatnonzero, (leading, ~leading)):
        chosen = rows[_varied(wording[rows], worth[rows], wanted - int((role != "").sum()))]
        role[chosen] = np.where(targeted[chosen], TARGETED, FILLER)
    rng = np.random.default_rng([seed, 0])
    role[rng.permutation(np.flatnonzero(role == ""))[: size - wanted]] = REPLAY
    first = np.column_stack([belongs, np.ones(len(pool), dtype=bool)]).argmax(axis=1)
    found = weakness.findings[["mode_id", "label"]].reset_index(drop=True).reindex(first)
    table = pool.assign(
        role=role,
        risk=risk,
        mode_id=found["mode_id"].astype("Int64").array,
        label=found["label"].fillna("").array,
    )
    return table.iloc[rng.permutation(np.flatnonzero(role != ""))]


def weak(weakness: Weakness, problems: pd.DataFrame) -> np.ndarray:
    """Which problems belong to a finding; if there is none, the third likeliest to fail."""
    belongs, risk, *_ = weakness.assess(problems)
    return belongs.sum(axis=1) > 0 if belongs.shape[1] else risk > np.quantile(risk, 2 / 3)


def control(pool: pd.DataFrame, size: int, seed: int) -> pd.DataFrame:
    """A random draw, which owes nothing to the traces."""
    rows = np.random.default_rng([seed, 1]).permutation(len(pool))[:size]
    return pool.iloc[rows].assign(role=CONTROL, label="")


def messages(problem: Mapping[str, Any]) -> list[dict[str, str]]:
    """The problem as a chat. A solution that does not state its answer is given it."""
    reply = solution(problem["reference"])
    if problem["gold"] and problem["gold"] != reply and parse_reply(reply).mark is None:
        reply += f"\nThe answer is {problem['gold']}."
    return [
        {"role": "user", "content": problem["question"]},
        {"role": "assistant", "content": reply},
    ]


def _varied(wording: sparse.csr_array, worth: np.ndarray, wanted: int) -> np.ndarray:
    """The rows of most worth, where each is worth less for every one like it already taken."""
    rows = np.argsort(-worth, kind="stable")[: wanted + SHORTLIST]
    if not 0 < wanted < len(rows):
        return rows[:wanted]
    vectors = wording[rows]
    columns, worth, like, taken = vectors.T.tocsr(), worth[rows], np.ones(len(rows)), []
    for _ in range(wanted):
        taken.append(best := int(np.argmax(worth / np.sqrt(like))))
        alike = (vectors[[best]] @ columns).toarray()[0]
        like += alike * (alike >= REPEAT)
        worth[best] = -1
    return rows[taken]
