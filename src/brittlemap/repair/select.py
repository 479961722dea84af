"""From a run's findings and a pool of solved problems to training examples."""

import os
from collections.abc import Mapping, Sequence
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from brittlemap.core import sources
from brittlemap.core.errors import BrittlemapError
from brittlemap.core.messages import say, warn
from brittlemap.core.phrasing import plural
from brittlemap.core.runs import Run
from brittlemap.grading.replies import parse_reply
from brittlemap.modes.map import ModeMap
from brittlemap.repair.copies import usable
from brittlemap.repair.weakness import Weakness, solution, weakness_of
from brittlemap.traces.files import Input
from brittlemap.traces.problems import load_problems

TARGETED, FILLER, REPLAY, CONTROL = "targeted", "likely to fail", "replay", "control"
SHORTLIST = 10_000  # problems beyond those wanted, among which variety is sought
KIND = 3  # what a failure owed to a problem's kind adds to its worth, beside its risk
REPEAT = 0.3  # the cosine from which two problems teach much the same


def select(
    run: Run | Input,
    pool: Input,
    size: int,
    *,
    findings: int | Sequence[int] = (),
    replay: float = 0.3,
    control: bool = False,
    exclude: Sequence[Input] = (),
    model: str | None = None,
    modes: ModeMap | None = None,
    seed: int = 0,
    **reading: Any,
) -> pd.DataFrame:
    """Choose `size` training examples for a run's brittle findings, or the modes in `findings`.

    `run` is a run folder, or traces, which are judged on the map `modes` or on a new one. `pool`
    is a table, file or Hugging Face dataset of problems with solutions, and `reading` its config,
    split (train by default), columns or encoding. The run's problems, `exclude`, and near-copies
    are never chosen. `columns` also apply to `exclude`, where it has them.

    A row an example: the problem, chat `messages`, `risk` (its predicted chance of failure), the
    `mode_id` and `label` of its finding, and its `role`: "targeted", "likely to fail" or "replay".
    `control` adds `size` random rows with the role "control". `attrs["set_aside"]` has the counts.
    """
    size, seed = _whole(size, "size", least=1), _whole(seed, "seed", least=0)
    if not (isinstance(replay, Real) and 0 <= replay <= 1):
        raise BrittlemapError(f"Replay is a share from 0 to 1, such as 0.3, not {replay!r}.")
    weakness, evaluated = weakness_of(run, findings, model, modes, seed)
    excluded = [exclude] if isinstance(exclude, str | os.PathLike | pd.DataFrame) else exclude
    columns = reading.get("columns")
    others = [load_problems(one, need_gold=False, optional_columns=columns) for one in excluded]
    if isinstance(pool, str) and not (Path(pool).expanduser().exists() or pool in sources.pins()):
        reading["split"] = reading.get("split") or "train"
    problems = load_problems(pool, need_gold=False, **reading)
    allowed, counts = usable(problems, pd.concat([evaluated, *others]))
    if len(allowed) < size:
        raise BrittlemapError(
            f"Only {len(allowed):,} of the pool's problems can be used, and the size is {size:,}. "
            f"{_set_aside(counts)} Give a larger pool of solved problems that were not evaluated"
            + (", or a smaller size." if len(allowed) else ".")
        )
    say(_set_aside(counts))
    parts = [_choose(weakness, allowed, size, replay, seed)]
    if control:  # a random draw, which owes nothing to the traces
        rows = np.random.default_rng([seed, 1]).permutation(len(allowed))[:size]
        parts.append(allowed.iloc[rows].assign(role=CONTROL, label=""))
    chosen = pd.concat(parts, ignore_index=True)
    chosen["messages"] = [_messages(row) for row in chosen.to_dict("records")]
    chosen.attrs["set_aside"] = counts
    if filler := int((chosen["role"] == FILLER).sum()):
        if weakness.findings.empty:
            warn("The run has no brittle finding. --finding names any mode; more traces find more.")
        warn(
            f"{plural(filler, 'example')} went by predicted failure alone, outside any finding. "
            "No test backs that choice: "
            + ("compare it with the control." if control else "train on a random control too.")
        )
    if control and size > len(allowed) / 2:
        warn(
            f"The control takes {size:,} of {len(allowed):,} usable problems, so expect it to hold "
            "most of the chosen ones too. A larger pool would tell the two apart."
        )
    return chosen


def _set_aside(counts: dict[str, int]) -> str:
    return (
        f"Of {counts['pool']:,} in the pool, set aside: "
        f"{plural(counts['evaluation'], 'evaluation problem')}, {counts['near_copies']:,} near-"
        f"{'copy' if counts['near_copies'] == 1 else 'copies'} of one, "
        f"{counts['unsolved']:,} without a worked solution (`reference` or `solution`), "
        f"{counts['repeated']:,} repeated."
    )


def _choose(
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


def _messages(problem: Mapping[str, Any]) -> list[dict[str, str]]:
    """The problem as a chat. A solution that does not state its answer is given it."""
    reply = solution(problem["reference"])
    if problem["gold"] and problem["gold"] != reply and parse_reply(reply).mark is None:
        reply += f"\nThe answer is {problem['gold']}."
    return [
        {"role": "user", "content": problem["question"]},
        {"role": "assistant", "content": reply},
    ]


def _whole(value: Any, name: str, least: int) -> int:
    number = float(value) if isinstance(value, Real) else np.nan
    if not (number.is_integer() and number >= least):
        raise BrittlemapError(f"The {name} is a whole number, at least {least}, not {value!r}.")
    return int(value)
