"""What the explorer's page holds: the run's tables as columns, which refer to rows by position."""

import json
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from brittlemap.account.failures import failures
from brittlemap.account.mistakes import mistakes_of
from brittlemap.account.points import lost_points
from brittlemap.core.cases import CATEGORIES
from brittlemap.core.columns import KEY
from brittlemap.core.errors import BrittlemapError
from brittlemap.core.findings import CAUSES, HEADINGS, HypothesisId
from brittlemap.core.runs import Run
from brittlemap.modes.sentences import trace_rows

MAX_SENTENCES = 150_000
MAX_UNCHANGED = 50_000  # sentences of a check's problems that were neither fixed nor broken
ROW = "model mistake_id label source traces points basis remedy advice examples example_ids"
# The columns that the page takes from each table. A folder may lack any table but its traces.
WHOLE = {
    "account": ROW,
    "account_by_skill": f"skill {ROW}",
    "modes": """mode_id model n_problems correct_rate low high baseline score p_adjusted verdict
        reported expected_rate expected_low expected_high held_out_rate held_out_problems length
        task within failure_share correct_share p_length_adjusted p_skill_adjusted within_effect
        within_problems first_errors first_error_rate first_error_baseline""",
    "cluster_rates": "cluster_id label sentences problems correctness p p_two_sided starred side",
    "doubtful_gold": "problem_id answer",
    "by_skill": "model skill problems correct_rate low high",
    "changes": "model n_problems",
    "check": """model mode_id label correct_rate baseline holds change finding n_paired before
        after difference low high p_change reported verdict""",
    "pairs": "model problem_id before after outcome",
}
TABLES = WHOLE | {
    "sentences": "model trace_id problem_id step text mode_id cluster_id x y",
    "sentence_modes": "sentence mode_id",
    "members": "mode_id model trace_id",
    "tree": "mode_id parent_id kind base_id label examples",
    "diagnoses": "model trace_id step category explanation confidence basis",
    "failures": "model trace_id mistake_id label source step evidence mended",
}
TRACE = "model trace_id status answer skill cause cause_detail log_correct our_correct"
TASK = ["problem_id", "question", "gold", "reference"]  # stored once for all of its traces


def contents(
    run: Run, trace_id: str | None = None, hypothesis: HypothesisId | None = None
) -> dict[str, Any]:
    """A large run is sampled, but keeps its examples, its doubtful problems and `trace_id`."""
    every = run["traces"]
    stored = {name: run[name] for name in TABLES if name in run}
    if "pairs" not in stored and not {"failures", "account"} <= stored.keys():  # an earlier release
        found = mistakes_of(run)
        stored["failures"], stored["account"] = failures(every, found), lost_points(every, found)
        stored["account_by_skill"] = lost_points(every, found, by_skill=True)
    tables = {
        name: stored.get(name, pd.DataFrame()).reindex(columns=names.split())
        for name, names in TABLES.items()
    }
    if hypothesis:
        tables |= _with_hypothesis(tables, hypothesis, every)
    sentences, tree, holds = tables["sentences"], tables["tree"], tables["sentence_modes"]
    holds = holds[holds["mode_id"].isin(tree.loc[tree["base_id"].isna(), "mode_id"])]
    problems = set(_sample(every, sentences, tables["pairs"], run.study.seed))
    named = pd.concat([tables["account"], tables["account_by_skill"]])["example_ids"].explode()
    problems |= {*every["problem_id"][every["trace_id"].isin([trace_id, *named.dropna()])]}
    problems |= {*tables["doubtful_gold"]["problem_id"]}
    traces = every[every["problem_id"].isin(problems)].reset_index(drop=True)
    kept = sentences["problem_id"].isin(problems).to_numpy()
    position = np.where(kept, np.cumsum(kept) - 1, -1)[holds["sentence"].to_numpy(int)]
    sentences, members = sentences[kept], tables["members"]
    rows = trace_rows(sentences, traces)
    places = sentences[["x", "y"]].astype(float).round(3).assign(trace=rows)
    powers = _notes(run, "analysis").get("power", {})
    return {
        "title": run.title,
        "credit": run.credit(),
        "allProblems": every["problem_id"].nunique(),
        "caveats": [_notes(run, "clusters").get(name) for name in ("clustering", "map")],
        "analyst": _notes(run, "analyst").get("accuracy", ""),
        "cards": list(map(asdict, run.cards)) if _notes(run, "findings") else [],
        "base": _notes(run, "check").get("base"),
        "byPlan": any(power.get("mended") for power in powers.values()),
        "floor": 1 / (run.study.verdicts.permutations + 1),
        "mapped": bool(sentences["x"].notna().any()),
        "headings": list(HEADINGS.items()),
        "causes": list(CAUSES.items()),
        "mistakes": tables["failures"][["mistake_id", "label"]].value_counts().index.tolist(),
        "categories": CATEGORIES,
        "accuracy": every["correct"].mean(),
        "accuracies": list(every.groupby("model")["correct"].mean().items()),
        "tasks": _columns(traces[TASK].drop_duplicates()),
        "traces": _traces(traces, tables),
        "texts": _texts(traces, sentences, rows),
        "sentences": _columns(sentences[["step", "cluster_id", "mode_id"]].join(places)),
        "tree": {
            **_columns(tree),
            "sentences": _gaps(holds["mode_id"], position, tree["mode_id"]),
            "traces": _gaps(members["mode_id"], trace_rows(members, traces), tree["mode_id"]),
        },
        "tables": {name: _columns(tables[name]) for name in WHOLE},
    }


def _with_hypothesis(
    tables: dict[str, pd.DataFrame], hypothesis: HypothesisId, traces: pd.DataFrame
) -> dict[str, pd.DataFrame]:
    """The tree and the members, with one more mode."""
    members = pd.DataFrame(hypothesis.traces, columns=KEY).assign(mode_id=int(hypothesis))
    if (trace_rows(members, traces) < 0).any():
        raise BrittlemapError(
            f"The hypothesis '{hypothesis.label}' holds traces that are not this run's. Judge it "
            'on run["traces"].'
        )
    mode = {"mode_id": int(hypothesis), "kind": "hypothesis", "label": hypothesis.label}
    added = {"tree": pd.DataFrame([mode | {"examples": []}]), "members": members}
    return {
        name: pd.concat([tables[name], rows], ignore_index=True) for name, rows in added.items()
    }


def _sample(
    traces: pd.DataFrame, sentences: pd.DataFrame, pairs: pd.DataFrame, seed: int
) -> pd.Index:
    """Problems in random order, for as long as their sentences fit. There is always one.

    Those that a check found broken come first, and then the fixed ones.
    """
    counts = traces.groupby("problem_id").size()
    sizes = sentences.groupby("problem_id").size().reindex(counts.index, fill_value=0)
    sizes = sizes.clip(lower=counts).sample(frac=1, random_state=np.random.default_rng(seed))
    broken, fixed = (
        sizes.index.isin(pairs["problem_id"][pairs["outcome"] == outcome])
        for outcome in ("broken", "fixed")
    )
    room = sizes[broken | fixed].sum() + MAX_UNCHANGED if len(pairs) else MAX_SENTENCES
    sizes = sizes.iloc[np.lexsort([~fixed, ~broken])]
    return sizes.index[: max(1, (sizes.cumsum() <= min(room, MAX_SENTENCES)).sum())]


def _notes(run: Run, name: str) -> dict[str, Any]:
    return run.notes(name) if run.has(f"notes/{name}.json") else {}


def _traces(traces: pd.DataFrame, tables: dict[str, pd.DataFrame]) -> dict[str, list[Any]]:
    table = traces.reindex(columns=[*TRACE.split(), "thinking_steps"])
    failed = tables["failures"].drop(columns="label").rename(columns={"step": "mistake_step"})
    for more in (tables["diagnoses"], failed):
        table = table.join(more.set_index(KEY).reindex(pd.MultiIndex.from_frame(table[KEY])), KEY)
    return _columns(table.assign(task=traces.groupby(TASK, sort=False).ngroup()))


def _texts(traces: pd.DataFrame, sentences: pd.DataFrame, rows: np.ndarray) -> list[tuple]:
    """A trace's texts repeat one another. Side by side, compression stores them once."""
    said: list[list[str]] = [[] for _ in range(len(traces))]
    for row, text in zip(rows.tolist(), sentences["text"].tolist(), strict=True):
        said[row].append(text)
    return list(zip(said, traces["steps"], traces["thinking"], traces["response"], strict=True))


def _columns(table: pd.DataFrame) -> dict[str, list[Any]]:
    """A list for each column, with None for what JSON has no number for."""
    return {
        str(name): json.loads(column.to_json(orient="values", double_precision=15))
        for name, column in table.items()
    }


def _gaps(owners: pd.Series, rows: np.ndarray, order: pd.Series) -> list[list[int]]:
    """Each owner's rows, as the gaps between them, which compress well. Row -1 is left out."""
    owners, rows = owners[rows >= 0], rows[rows >= 0]
    places = owners.groupby(owners.to_numpy()).indices
    return [np.diff(np.sort(rows[places.get(owner, [])]), prepend=0).tolist() for owner in order]
