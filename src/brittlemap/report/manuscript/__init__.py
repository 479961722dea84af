"""paper.pdf: a report typeset by Typst from the run's tables, figures and findings.

The template holds only what is true of every run. All else reaches it as JSON, never as markup.
"""

import json
import re
import shutil
import tempfile
from dataclasses import asdict
from pathlib import Path
from typing import Any

from brittlemap import published
from brittlemap.core.errors import BrittlemapError
from brittlemap.core.findings import HEADINGS
from brittlemap.core.phrasing import percent, plural
from brittlemap.core.runs import Run
from brittlemap.core.study import is_built_in
from brittlemap.report.manuscript.caveats import differences, limits
from brittlemap.report.table import clipped
from brittlemap.stats.validation.claims import NOT_SUPPORTED, SUPPORTED, TOO_LITTLE, UNTESTABLE

TEMPLATE = [Path(__file__).with_name(name) for name in ("paper.typ", "style.typ", "references.yml")]
MAX_CELL = 240  # characters
_NO_NUMBERS = dict.fromkeys(("rate", "baseline", "failure_share"))  # JSON has no NaN
MAX_ROWS = {
    "disputes": 10,
    "differences": 15,
    "by_skill": 40,
    "doubtful_gold": 10,
    "paired": 20,
    "weaknesses": 30,
}
# Scripts and symbols that the fonts inside Typst lack. Only for these are the system's searched.
OTHER_SCRIPTS = re.compile("[\u0530-\u1dff\u2600-\U0010ffff]")


def write(run: Run) -> None:
    import typst

    facts = _facts(run)
    text = json.dumps(facts, ensure_ascii=False)
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        for path in [*TEMPLATE, *(_figure(run, name) for name in facts["figures"])]:
            shutil.copyfile(path, root / path.name)
        (root / "run.json").write_text(text, encoding="utf-8")
        try:
            pdf = typst.compile(
                str(root / "paper.typ"), ignore_system_fonts=not OTHER_SCRIPTS.search(text)
            )
        except typst.TypstError as error:
            raise BrittlemapError(
                f"Cannot typeset paper.pdf from {run.folder}: {error.message}. "
                "Run the study again, which remakes any damaged table or figure."
            ) from error
    with run.writing("paper.pdf") as partial:
        partial.write_bytes(pdf)


def _facts(run: Run) -> dict[str, Any]:
    study, traces, manifest = run.study, run["traces"], run.manifest
    models, cards = run.notes("traces")["models"], run.cards
    stored = sorted(Path(n) for n in run.files() if n.startswith("notes/table-"))
    names = [path.stem.removeprefix("table-") for path in stored]
    names = [name for name in names if name not in ("disputes", "by_skill") or len(run[name])]
    inputs = [[Path(name).name, sha] for name, sha in manifest.get("inputs", {}).items()]
    return {
        "title": clipped(run.title, 90),
        "data": study.data or clipped(", ".join(name for name, _ in inputs) or "your own", 120),
        "reproduction": is_built_in(study),
        "clustered": "clusters" in run,
        "several": len(models) > 1,
        "provenance": run.provenance(),
        "live": list(study.endpoints()),
        "settings": study.model_dump(include={"seed", "clusters", "verdicts"}),
        "permutations": f"{study.verdicts.permutations:,}",
        "count": {
            "traces": plural(len(traces), "trace"),
            "problems": plural(traces["problem_id"].nunique(), "problem"),
            "groups": plural(traces["group"].nunique(), "group"),
            "sentences": plural(len(run["sentences"]), "sentence"),
            "clusters": plural(len(run["clusters"]), "cluster") if "clusters" in run else "",
            "modes": plural(len(run["tree"]), "mode"),
        },
        "grouped": traces["group"].nunique() < traces["problem_id"].nunique(),
        "one_trace_p": percent(published.FAILED / (published.CORRECT + published.FAILED), 0),
        "findings": [
            [heading, [asdict(card) | _NO_NUMBERS for card in cards if card.topic == topic]]
            for topic, heading in HEADINGS.items()
        ],
        "repair": run.notes("repair") if "repair" in run else None,
        "claims": _claims(run) if "claims" in run else None,
        "tables": {name: _table(run, name) for name in names},
        "figures": _figures(run),
        "differences": differences(run),
        "limits": list(limits(run)),
        "inputs": inputs,
        "libraries": manifest.get("libraries", {}),
    }


def _claims(run: Run) -> str:
    counts = run["claims"]["verdict"].value_counts()
    model = run.notes("validation")["model"]
    traces = "these traces" if run.notes("traces")["models"] == [model] else f"{model}'s traces"
    return (
        f"Of the paper's {counts.sum()} claims, {traces} support {counts.get(SUPPORTED, 0)}, "
        f"do not support {counts.get(NOT_SUPPORTED, 0)}, "
        f"and cannot judge {counts.get(TOO_LITTLE, 0) + counts.get(UNTESTABLE, 0)}."
    )


def _table(run: Run, name: str) -> dict[str, Any]:
    table = run.notes(f"table-{name}")
    if name == "table3" and table["header"][:1] == ["Model"]:
        table = _by_model(table)
    rows = table["rows"][: MAX_ROWS.get(name)]
    if len(rows) < len(table["rows"]):
        cut = f"The first {len(rows)} of {len(table['rows']):,} rows; {name}.csv has them all."
        table["notes"].insert(0, cut)
    return table | {"rows": [[clipped(cell, MAX_CELL) for cell in row] for row in rows]}


def _by_model(table: dict[str, Any]) -> dict[str, Any]:
    """The first column becomes headings, which leaves room for the others on a page."""
    groups: dict[int, str] = {}  # by the row that each starts at
    rows: list[list[str]] = []
    for model in dict.fromkeys(row[0] for row in table["rows"]):
        groups[len(rows)] = model
        rows += [row[1:] for row in table["rows"] if row[0] == model]
    return table | {
        "header": table["header"][1:],
        "right": table["right"][1:],
        "rows": rows,
        "groups": groups,
    }


def _figure(run: Run, name: str) -> Path:
    return run.path(f"figures/{name}.pdf")


def _figures(run: Run) -> list[str]:
    """The run's figures, without those that only say that there is nothing to draw."""
    table3, clustered = run["table3"], "clusters" in run and len(run["clusters"]) > 0
    has_content = {
        "categories": run["table1"]["count"].any(),
        "map": clustered,
        "cluster_sizes": clustered,
        "forest": len(table3) > 0,
        "first_errors": table3["first_error_rate"].notna().any(),
        "profiles": run["accuracy"]["accuracy"].between(0, 1, "neither").any(),
        "planted": "planted" in run and len(run["planted"]) > 0,
    }
    drawn = map(Path, run.files())
    names = [path.stem for path in drawn if path.match("figures/*.pdf")]
    return sorted(name for name in names if has_content.get(name, True))
