"""How a run differs from the original study, and the limits that follow from its own set-up."""

from collections.abc import Iterator
from typing import Any

from brittlemap import published
from brittlemap.core import sources
from brittlemap.core.columns import Cause
from brittlemap.core.endpoint import OPENAI
from brittlemap.core.phrasing import percent, plural
from brittlemap.core.runs import Run
from brittlemap.core.study import Study

# As published (Parupudi, arXiv 2510.08595, section 3.1).
PROBLEMS = published.CORRECT + published.FAILED
DATA = "GSM8K training set"
MODELS = {
    "generator": "gpt-3.5-turbo-1106",
    "analyst": "gpt-4o-mini",
    "embedder": "text-embedding-3-large",
    "labeller": "gpt-4o-mini",
}
FEW_UNITS = 200


def differences(run: Run) -> dict[str, Any]:
    """A table of the two set-ups, with the names of the aspects that `differ`."""
    traces, ours = run["traces"], run.provenance()
    rows = [
        ["Data", DATA, DATA if _is_gsm8k_training(run.study) else ours["data"]],
        ["Number of problems", f"{PROBLEMS:,}", f"{traces['problem_id'].nunique():,}"],
        *(
            [role.title(), model, ours[role] + _departures(run.study, role)]
            for role, model in MODELS.items()
        ),
    ]
    differ = [aspect.lower() for aspect, theirs, own in rows if theirs != own]
    pooled = ", over all models" * (traces["model"].nunique() > 1)
    accuracy = percent(published.CORRECT / PROBLEMS), percent(traces["correct"].mean()) + pooled
    return {
        "title": "The two set-ups",
        "header": ["", "The original, as published", "This run"],
        "rows": [*rows, ["Accuracy", *accuracy]],
        "notes": [],
        "right": [False] * 3,
        "differ": differ,
    }


def _is_gsm8k_training(study: Study) -> bool:
    if not (problems := study.problems):
        return False
    by_name = problems.source in ("openai/gsm8k", "gsm8k") and problems.split == "train"
    return by_name or problems.source == sources.GSM8K_TRAIN


def _departures(study: Study, role: str) -> str:
    """What sets a model apart from the original's even if it has the same name."""
    if not (endpoint := getattr(study, role)):
        return " (recorded replies)" if role == "generator" else ""
    found = []
    if endpoint.base_url not in (None, OPENAI):
        found.append("not on OpenAI's server")
    if role != "embedder" and endpoint.temperature != 0:
        given = endpoint.temperature
        found.append("the server's temperature" if given == "omit" else f"temperature {given:g}")
    return f" ({'; '.join(found)})" if found else ""


def limits(run: Run) -> Iterator[tuple[str, str]]:
    """A heading and a short paragraph for each limit that applies to this run and not to all."""
    traces = run["traces"]
    units, problems = traces["group"].nunique(), traces["problem_id"].nunique()
    if wrong := len(run["diagnoses"]):
        analyst = run.notes("analyst")
        yield (
            "The analyst can be wrong.",
            "Table 1 and every statement about first errors rest on it; the verdicts do not. Here "
            f"it names a step in {wrong - analyst['abstained']:,} of "
            f"{plural(wrong, 'wrong trace')}, and is not checked against labels. "
            f"{analyst['accuracy']}",
        )
    causes = run["causes"]
    if other := int(causes["traces"][causes["cause"] != Cause.REASONING].sum()):
        yield (
            "Causes are told by rules.",
            f"The modes are judged without the {plural(other, 'trace')} that failed for another "
            "cause than reasoning. A cut-off or a loop may itself follow from getting lost.",
        )
    if units < FEW_UNITS:
        yield (
            "The sample is small.",
            f"With {plural(units, 'independent unit')}, only large effects can be detected.",
        )
    if units == problems:
        yield (
            "Problems are taken as independent.",
            "None were grouped. If many are variants of one problem, p-values are too small.",
        )
    if lacking := int((traces["reference"] == "").sum()):
        yield (
            "Reference solutions are missing.",
            f"For {lacking:,} of {plural(len(traces), 'trace')} there is none, so the adjustment "
            "for length knows only how much the model wrote, not how much the problem needed.",
        )
    if traces["model"].nunique() > 1:
        yield (
            "Models are pooled, or tested one at a time.",
            "Tables 1 and 2 pool them, so a cluster may be one model's style. Table 3 is corrected "
            "within each model, not across them.",
        )
    if "clusters" in run and (note := run.notes("clusters")["clustering"]):
        yield "The clustering is not exact.", note
    if "validation" not in run:
        yield (
            "The methods were not validated on these traces.",
            "A study with validation = true measures their false alarms and their power.",
        )
