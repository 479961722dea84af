"""What paper.typ is told of a run."""

import re
from pathlib import Path
from typing import Any

from brittlemap import published
from brittlemap.account.points import accounts_of
from brittlemap.core import sources
from brittlemap.core.endpoint import OPENAI
from brittlemap.core.findings import Finding
from brittlemap.core.phrasing import clipped, percent
from brittlemap.core.runs import Run
from brittlemap.core.study import Study
from brittlemap.report.cards import sections
from brittlemap.stats.validation.claims import NOT_SUPPORTED, SUPPORTED
from brittlemap.tables.account import account
from brittlemap.text.mathematics import plain

MAX_CELL = 240  # characters
CARD = ("kind", "headline", "evidence", "advice", "footnote", "verdict")
FORMULA = re.compile(r"\\\(.+?\\\)|\\\[.+?\\\]|\$\$.+?\$\$|\$(?=\S)[^$]*[^$\s\\]\$(?!\d)")
ROW = ["model", "label", "traces", "points", "basis", "examples", "remedy", "advice"]
PROBLEMS = published.CORRECT + published.FAILED


def facts(run: Run) -> dict[str, Any]:
    study, traces, diagnoses = run.study, run["traces"], run["diagnoses"]
    inputs = [[Path(name).name, sha] for name, sha in run.manifest.get("inputs", {}).items()]
    notes = [Path(name).stem for name in sorted(run.files()) if name.startswith("notes/table-")]
    tables = {note.removeprefix("table-"): run.notes(note) for note in notes}
    lost, by_skill = accounts_of(run)
    tables["account"] = account(lost).record()
    if traces["skill"].nunique() > 1:
        tables["account_by_skill"] = account(by_skill).record()
    return {
        "title": clipped(run.title, 90),
        "data": study.data or clipped(", ".join(name for name, _ in inputs) or "your own", 120),
        "reproduction": study.is_built_in,
        "several": traces["model"].nunique() > 1,
        "clustering": run.notes("clusters")["clustering"],
        "analyst": run.notes("analyst")["accuracy"],
        "provenance": run.provenance(),
        "live": list(study.endpoints()),
        "settings": study.model_dump(mode="json"),
        "count": {
            "traces": len(traces),
            "problems": traces["problem_id"].nunique(),
            "groups": traces["group"].nunique(),
            "without_reference": (traces["reference"] == "").sum(),
            "diagnosed": len(diagnoses),
            "located": diagnoses["step"].count(),
            "other_failures": (~traces["correct"]).sum() - len(diagnoses),
            "sentences": len(run["sentences"]),
            "clusters": len(run["clusters"]),
            "modes": len(run["tree"]),
        },
        "accuracy": {
            "published": percent(published.CORRECT / PROBLEMS),
            "published_failures": percent(published.FAILED / PROBLEMS, 0),
            "ours": percent(traces["correct"].mean()),
        },
        "account": lost[ROW].to_dict("records"),
        "findings": {title: list(map(_card, own)) for title, own in sections(run.cards).items()},
        "repair": run.notes("repair") if "repair" in run else None,
        "claims": _claims(run) if "claims" in run else None,
        "tables": {name: _table(table) for name, table in tables.items()},
        "figures": _figures(run),
        "set_ups": _set_ups(run, traces["problem_id"].nunique()),
        "inputs": inputs,
        "libraries": run.manifest.get("libraries", {}),
    }


def _card(card: Finding) -> dict[str, Any]:
    quotes = [FORMULA.sub(_plainly, q) if re.search(r"\\[a-z(\[]", q) else q for q in card.examples]
    return {name: getattr(card, name) for name in CARD} | {"examples": quotes}


def _plainly(formula: re.Match[str]) -> str:
    """Without its LaTeX, unless some of that has no plain form."""
    text = plain(formula[0].strip("$")).replace("{", "(").replace("}", ")")
    return formula[0] if "\\" in text or r"\begin" in formula[0] else " ".join(text.split())


def _claims(run: Run) -> dict[str, Any]:
    verdicts = run["claims"]["verdict"].tolist()
    counts = {"supported": verdicts.count(SUPPORTED), "unsupported": verdicts.count(NOT_SUPPORTED)}
    return {"model": run.notes("validation")["model"], "total": len(verdicts), **counts}


def _table(table: dict[str, Any]) -> dict[str, Any]:
    return table | {"rows": [[clipped(cell, MAX_CELL) for cell in row] for row in table["rows"]]}


def _figures(run: Run) -> list[str]:
    """The run's figures, without those that only say that there is nothing to draw."""
    table3, clustered = run["table3"], len(run["clusters"]) > 0
    has_content = {
        "account": not run["traces"]["correct"].all(),
        "categories": run["table1"]["count"].any(),
        "map": clustered,
        "cluster_sizes": clustered,
        "forest": len(table3) > 0,
        "first_errors": table3["first_error_rate"].notna().any(),
        "profiles": run["accuracy"]["accuracy"].between(0, 1, "neither").any(),
        "planted": "planted" in run and len(run["planted"]) > 0,
    }
    names = [path.stem for path in map(Path, run.files()) if path.match("figures/*.pdf")]
    return sorted(name for name in names if has_content.get(name, True))


def _set_ups(run: Run, problems: int) -> list[list[str]]:
    """Each aspect of the study: its name, as it was published, and as it is in this run."""
    ours, given = run.provenance(), run.study.problems
    by_name = given and given.source in ("openai/gsm8k", "gsm8k") and given.split == "train"
    same_data = by_name or (given and given.source == sources.GSM8K_TRAIN)
    rows = [["Data", published.DATA, published.DATA if same_data else ours["data"]]]
    rows.append(["Number of problems", f"{PROBLEMS:,}", f"{problems:,}"])
    for role, model in published.MODELS.items():
        departures = "; ".join(_departures(run.study, role))
        rows.append([role.title(), model, f"{ours[role]} ({departures})".removesuffix(" ()")])
    return rows


def _departures(study: Study, role: str) -> list[str]:
    """What sets a model apart from the original's even if it has the same name."""
    if not (endpoint := getattr(study, role)):
        return ["recorded replies"] if role == "generator" else []
    found = [] if endpoint.base_url in (None, OPENAI) else ["not on OpenAI's server"]
    if role != "embedder" and (given := endpoint.temperature) != 0:
        found.append("the server's temperature" if given == "omit" else f"temperature {given:g}")
    return found
