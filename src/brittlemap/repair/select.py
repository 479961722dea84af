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
from brittlemap.core.columns import Cause
from brittlemap.core.errors import BrittlemapError
from brittlemap.core.messages import say, warn
from brittlemap.core.phrasing import plural
from brittlemap.core.runs import Run
from brittlemap.modes.map import ModeMap
from brittlemap.repair.copies import leaks, plain
from brittlemap.repair.examples import contradicts, form_of, messages
from brittlemap.repair.weakness import FEWEST_FAILURES, Weakness, weakness_of
from brittlemap.traces import chats
from brittlemap.traces.files import Input
from brittlemap.traces.flags import Flags
from brittlemap.traces.pool import load_pool

TARGETED, FILLER, REPLAY, CONTROL = "targeted", "likely to fail", "replay", "control"
SHORTLIST = 10_000  # problems beyond those wanted, among which variety is sought
KIND = 3  # what a failure owed to a problem's kind adds to its worth, beside its risk
REPEAT = 0.3  # the cosine from which two problems teach much the same
_REASONS = {
    "evaluation": "with an evaluated question",
    "near_copies": "very like an evaluated question",
    "unsolved": "without a worked solution (`reference` or `solution`)",
    "marked_wrong": "marked wrong",
    "unfinished": "cut off",
    "not_text": "with an image or a recording",
    "contradicted": "with a solution that does not end on its gold answer",
    "repeated": "repeated",
}


def select(
    run: Run | Input,
    pool: Input,
    size: int,
    *,
    findings: int | Sequence[int] = (),
    replay: float = 0.65,
    control: bool = False,
    exclude: Sequence[Input] = (),
    model: str | None = None,
    modes: ModeMap | None = None,
    seed: int = 0,
    config: str | None = None,
    split: str | None = None,
    revision: str | None = None,
    columns: Mapping[str, str] | None = None,
    encoding: str | None = None,
    pass_mark: float | None = None,
) -> pd.DataFrame:
    """Choose `size` training examples for a run's brittle findings, or the modes in `findings`.

    `run` is a run folder, or traces, which are judged on the map `modes` or on a new one. `pool` is
    a table, file or Hugging Face dataset of problems with solutions, or of chats. The last six
    options say how to read it; its split is train by default. The run's problems, `exclude`,
    near-copies and wrong solutions are never chosen: `attrs["set_aside"]` counts them. `columns`
    also apply to `exclude`, where it has them. No example is chosen for slips of arithmetic.

    Each row has the problem, its chat `messages`, its `risk` (a predicted chance of failure), the
    `mode_id` and `label` of its finding, and its `role`: "targeted", "likely to fail" or "replay"
    (drawn at random). `control` adds `size` random rows with the role "control".
    """
    size, seed = _whole(size, "size", least=1), _whole(seed, "seed", least=0)
    if not (isinstance(replay, Real) and 0 <= replay <= 1):
        raise BrittlemapError(f"Replay is a share from 0 to 1, such as 0.3, not {replay!r}.")
    weakness, evaluated = weakness_of(run, findings, model, modes, seed)
    excluded = [exclude] if isinstance(exclude, str | os.PathLike | pd.DataFrame) else exclude
    flags = Flags(columns or {}, encoding=encoding, pass_mark=pass_mark)
    if_there = Flags(earlier_columns=flags.columns)
    others = [load_pool(one, if_there, is_trained_on=False) for one in excluded]
    if isinstance(pool, str) and not (Path(pool).expanduser().is_file() or pool in sources.pins()):
        split = split or "train"
    problems = load_pool(pool, flags, config=config, split=split, revision=revision)
    allowed, counts = _usable(problems, pd.concat([evaluated, *others]))
    if len(allowed) < size:
        raise BrittlemapError(
            f"Only {len(allowed):,} of the pool's problems can be used, and the size is {size:,}. "
            f"{_set_aside(counts)} Give a larger pool of solved problems that were not evaluated"
            + (", or a smaller size." if len(allowed) else ".")
        )
    say(_set_aside(counts))
    traces = weakness.traces
    rest = (~traces["correct"] & (traces["cause"] == Cause.REASONING)).sum()
    if slips := traces["mended"].sum():
        say(
            f"{slips:,} of the {slips + rest:,} failures of reasoning are slips that a calculator "
            "would mend. No example is chosen for them: give the model a calculator."
        )
    if slips and rest < FEWEST_FAILURES:
        warn("Too few other failures are left to choose for, so all examples are drawn at random.")
        parts = [_drawn(allowed, size, [seed, 0], REPLAY)]
    else:
        parts = [_choose(weakness, allowed, size, replay, seed)]
    if control:  # which owes nothing to the traces
        parts.append(_drawn(allowed, size, [seed, 1], CONTROL))
    chosen, form = pd.concat(parts, ignore_index=True).astype({"mode_id": "Int64"}), form_of(traces)
    chosen["messages"] = [messages(row, form) for row in chosen.to_dict("records")]
    chosen.attrs["set_aside"] = counts
    if filler := int((chosen["role"] == FILLER).sum()):
        if weakness.findings.empty:
            warn("The run has no brittle finding. Add traces, or name a mode with --finding.")
        warn(
            f"For {plural(filler, 'example')} outside any finding, the only reason is a predicted "
            "chance of failure. No test backs that choice: "
            + ("compare it with the control." if control else "train on a random control too.")
        )
    if control and size > len(allowed) / 2:
        warn(
            f"The control takes {size:,} of {len(allowed):,} usable problems, so expect it to hold "
            "most of the chosen ones too. A larger pool would tell the two apart."
        )
    return chosen


def _usable(pool: pd.DataFrame, evaluation: pd.DataFrame) -> tuple[pd.DataFrame, dict[str, int]]:
    """The problems that may be trained on, and how many were set aside for each reason."""
    asked = pool["messages"].map(lambda chat: chats.sent(chat, has_reply=True))
    reasons = leaks(pool.assign(asked=asked), evaluation)
    reasons = reasons.where(reasons != "", pool["unfit"])
    solved = pool[reasons == ""]
    reasons[solved.index[[*map(contradicts, solved.to_dict("records"))]]] = "contradicted"
    repeats = asked[reasons == ""].map(plain).duplicated()
    reasons[repeats.index[repeats]] = "repeated"
    counts = {name: int((reasons == name).sum()) for name in _REASONS}
    return pool[reasons == ""].drop(columns="unfit"), {"pool": len(pool)} | counts


def _set_aside(counts: dict[str, int]) -> str:
    reasons = [f"{counts[name]:,} {words}" for name, words in _REASONS.items() if counts[name]]
    return f"Of {counts['pool']:,} in the pool, set aside: {'; '.join(reasons) or 'none'}."


def _drawn(pool: pd.DataFrame, size: int, seed: list[int], role: str) -> pd.DataFrame:
    rows = np.random.default_rng(seed).permutation(len(pool))[:size]
    return pool.iloc[rows].assign(role=role, risk=np.nan, mode_id=pd.NA, label="")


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
        taken.append(best := int(np.argmax(worth / like)))
        alike = (vectors[[best]] @ columns).toarray()[0]
        like += alike * (alike >= REPEAT)
        worth[best] = -1
    return rows[taken]


def _whole(value: Any, name: str, least: int) -> int:
    number = float(value) if isinstance(value, Real) else np.nan
    if not (number.is_integer() and number >= least):
        raise BrittlemapError(f"The {name} is a whole number, at least {least}, not {value!r}.")
    return int(value)
