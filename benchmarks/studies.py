"""What the recorded studies find. This also refreshes figures/."""

from typing import Any

from harness import GSM8K, RUNS

import brittlemap as bm
from brittlemap.core.files import ROOT
from brittlemap.pipeline.publishing import publish
from brittlemap.repair.recording import CHOSEN, RANDOM
from brittlemap.report.repair import NAMED


def studies() -> dict[str, Any]:
    runs = {"gsm8k": bm.run_study("gsm8k", GSM8K)}
    publish(runs["gsm8k"], ROOT / "figures")
    for name in ("models", "math", "thinking", "code", "demo"):
        runs[name] = bm.run_study(name, RUNS / f"{name}-quick", settings={"quick": True})
    found = {name: _summary(run) for name, run in runs.items()}
    return found | {"validation": _shown(runs["gsm8k"], "validation")}


def repair() -> dict[str, Any]:
    run = bm.run_study("repair", RUNS / "repair-quick", settings={"quick": True})
    recording = bm.experiment.of(run)
    named = recording.findings.query(f"precision >= {NAMED} and recall >= {NAMED}")["gap"]
    missing = recording.graded().query("calculator and gap != ''")
    rates = missing.groupby(["gap", "arm"])["correct"].mean().unstack()
    skills = [
        {"name": name, "named": name in set(named), "chosen": its[CHOSEN], "random": its[RANDOM]}
        for name, its in rates.iterrows()
    ]
    return {"forecast": recording.forecast(run), "gains": _shown(run, "repair"), "skills": skills}


def _summary(run: bm.Run) -> dict[str, Any]:
    """Points are the mean over the models."""
    points = run["account"].groupby("label")["points"].sum() / run["traces"]["model"].nunique()
    findings = [card.mode_id for card in run.cards if card.verdict == "brittle"]
    return {
        "data": run.study.data,
        "models": run.notes("traces")["models"],
        "traces": len(run["traces"]),
        "points": points.sort_values(ascending=False).to_dict(),
        "brittle": run["tree"]["label"][findings].tolist(),
    }


def _shown(run: bm.Run, table: str) -> list[list[str]]:
    record = run.notes(f"table-{table}")
    return [record["header"], *record["rows"]]
