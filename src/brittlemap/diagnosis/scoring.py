"""How often an analyst finds the step that people labelled as the first wrong one."""

import json
import os
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from brittlemap.core.cases import Diagnosis
from brittlemap.core.endpoint import Endpoint
from brittlemap.core.files import home, text_hash, write_text
from brittlemap.diagnosis.labelled import MR, Labelled, labelled_sets
from brittlemap.diagnosis.local.ranker import ANSWER, REFERENCE, WEIGHTS
from brittlemap.diagnosis.words import TEMPLATES, worded
from brittlemap.stats.intervals import rate_interval

ACCURACY = WEIGHTS.with_name("accuracy.json")
FORMAT_VERSION = 1
HELD_OUT = "held out"
Score = dict[str, Any]
Report = dict[str, Any]
Judged = Sequence[tuple[Labelled, Diagnosis]]

_CONFIDENCE_BANDS = (0.0, 0.4, 0.6, 0.8, 1.0)


def score(judged: Judged, source: str, given: str, split: str) -> Score:
    """Every label counts once, and an abstention is a miss."""
    problems = [one.problem for one, _ in judged for _ in one.steps]
    labels = np.array([step for one, _ in judged for step in one.steps])
    said = [(found.step, found.confidence) for one, found in judged for _ in one.steps]
    steps, confidences = np.array(said, dtype=float).T  # NaN where it said nothing
    gaps, counts = abs(steps - labels), np.bincount(labels)
    return {
        "set": source,
        "given": given,
        "split": split,
        "solutions": len(judged),
        "labels": len(labels),
        "abstained": sum(found.step is None for _, found in judged),
        "exact": _share(zip(problems, gaps == 0, strict=True)),
        "within_one": _share(zip(problems, gaps <= 1, strict=True)),
        "constant": {
            "step": int(counts.argmax()),
            "exact": round(counts.max() / len(labels), 4),
            "within_one": round(np.convolve(counts, [1, 1, 1]).max() / len(labels), 4),
        },
        "calibration": _calibration(confidences, gaps == 0),
    } | _agreement(judged)


def _share(trials: Iterable[tuple[bytes, bool]]) -> list[float]:
    """The share of hits, and its 95% interval, which counts their problems."""
    hits = pd.DataFrame(trials, columns=["problem", "hit"]).groupby("problem")
    found = rate_interval(hits.sum().to_numpy(), hits.count().to_numpy())
    return found.round(4).iloc[0].tolist()


def _calibration(stated: np.ndarray, hits: np.ndarray) -> list[dict[str, float]]:
    labels = pd.DataFrame({"confidence": stated, "exact": hits})
    return [
        {"from": band.left, "to": band.right, "labels": len(part), **part.mean().round(4)}
        for band, part in labels.groupby(pd.cut(stated, _CONFIDENCE_BANDS))
    ]


def _agreement(judged: Judged) -> Score:
    """Agreement on the category, beside that of two teachers with each other."""
    if not (theirs := Counter(name for one, _ in judged for name in one.categories)):
        return {}
    ours = [(one.problem, c == found.category) for one, found in judged for c in one.categories]
    agreement: Score = {
        "category": _share(ours),
        "constant_category": round(max(theirs.values()) / theirs.total(), 4),
    }
    for name, field in (("teachers_step", "steps"), ("teachers_category", "categories")):
        pairs = [
            (one.problem, a == b)
            for one, _ in judged
            for a, b in combinations(getattr(one, field), 2)
        ]
        if pairs:
            agreement[name] = _share(pairs)
    return agreement


def measure(endpoint: Endpoint, sample: int | None = None) -> Report:
    """Score a served analyst on `sample` solutions of each set, and keep its score."""
    from brittlemap.llm.analyst import llm_analyst

    analyst, sets, scores = llm_analyst(endpoint), labelled_sets(), []
    for given in (REFERENCE, ANSWER):
        for source, solutions in sets.items():
            chosen = sorted(solutions, key=lambda one: one.problem[::-1])[:sample]
            found = analyst([one.given(given) for one in chosen])
            split = "all" if len(chosen) == len(solutions) else "sample"
            scores.append(score(list(zip(chosen, found, strict=True)), source, given, split))
    store_report(endpoint, report := {"format_version": FORMAT_VERSION, "scores": scores})
    return report


def _report_path(endpoint: Endpoint) -> Path:
    """One name on two servers, or with new weights, may be two models."""
    from brittlemap.llm.checkpoints import last

    server = (endpoint.base_url or os.environ.get("OPENAI_BASE_URL") or "").rstrip("/")
    parts = [endpoint.model, server, *filter(None, [last(endpoint, "analyst")])]
    return home() / "cache" / "analysts" / f"{text_hash(json.dumps(parts))[:16]}.json"


def stored_report(endpoint: Endpoint | None) -> Report | None:
    """The kept score of a served analyst, or for None that of the local one."""
    try:
        report = json.loads((_report_path(endpoint) if endpoint else ACCURACY).read_bytes())
        return report if report["format_version"] == FORMAT_VERSION and report["scores"] else None
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        return None


def store_report(endpoint: Endpoint, report: Report) -> None:
    """Keep a score, unless one on more solutions is kept already."""
    old = stored_report(endpoint)
    if old is None or old["scores"][0]["solutions"] <= report["scores"][0]["solutions"]:
        stored = {"model": endpoint.model} | report
        write_text(_report_path(endpoint), json.dumps(stored, indent=1) + "\n")


def scorecard(report: Report) -> str:
    """The tables that `score-analyst` prints, in Markdown."""
    return TEMPLATES.get_template("scorecard.md.jinja").render(report)


def accuracy_note(endpoint: Endpoint | None, with_reference: float) -> str:
    """The analyst's measured accuracy, for traces of which this share had a reference solution."""
    if not (report := stored_report(endpoint)):
        return worded("unmeasured", endpoint=endpoint)
    shares = {REFERENCE: with_reference, ANSWER: 1 - with_reference}
    quoted = [given for given, share in shares.items() if share]
    rows = {(s["given"], s["split"] == HELD_OUT): s for s in report["scores"] if s["set"] == MR}
    return worded(
        "accuracy",
        endpoint=endpoint,
        scores=[rows[given, False] for given in quoted],
        held_out=rows.get((quoted[0], True)),
        with_reference=with_reference,
    )
