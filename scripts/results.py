"""Run the recorded studies, and write docs/results.md and figures/ from what they find."""

import brittlemap as bm
from brittlemap.core.files import ROOT, home
from brittlemap.pipeline.publishing import publish
from brittlemap.report.words import markdown

STUDIES = {
    "gsm8k": "Its tables and figures are in [`figures/`](../figures), with [the validation]"
    "(../figures/validation.md) and [the paper's claims one by one](../figures/claims.md).",
    "models": "Twelve models answer the same problems.",
    "math": "The local analyst abstains on most of these, so Table 1 needs an LLM analyst.",
    "thinking": "A puzzle's size is a known cause of failure, and is its task here. So a finding "
    "that is *beyond task* holds among puzzles of one size.",
    "code": "Each model is asked what a short Python function returns.",
    "demo": "These are [templates](demo.md), so a finding is about one wording of a skill.",
}
OPENING = """# Results

`make results` writes this page from the studies, with seed 0. `make paper STUDY=name` gives any one
in full, with quoted examples and next steps.
[Statistics](statistics.md) explains the readings, and [Repair](repair.md) has the experiment.
"""


def section(name: str, run: bm.Run) -> str:
    modes = run["modes"].set_index(["model", "mode_id"])
    rows = ["| Finding | Evidence | Readings |", "|---|---|---|"]
    for card in run.cards:
        readings = []
        if card.topic in ("problem", "trace") and card.model and card.verdict:
            readings = modes.loc[(card.model, card.mode_id), ["length", "task", "within"]]
        cells = [card.headline, card.evidence, "; ".join(filter(None, readings))]
        rows.append(f"| {' | '.join(map(markdown, cells))} |")
    return "\n\n".join([f"## `{name}`", STUDIES[name], "\n".join(rows), markdown(run.credit())])


if __name__ == "__main__":
    runs = {
        name: bm.run_study(name, home() / "runs" / f"{name}-quick", settings={"quick": True})
        for name in list(STUDIES)[1:]
    }
    runs["gsm8k"] = bm.run_study("gsm8k", home() / "runs" / "gsm8k")
    publish(runs["gsm8k"], ROOT / "figures")
    sections = [section(name, runs[name]) for name in STUDIES]
    (ROOT / "docs" / "results.md").write_text(OPENING + "\n" + "\n\n".join(sections) + "\n")
