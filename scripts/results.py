"""Run the recorded studies, and write docs/results.md and figures/ from what they find."""

import brittlemap as bm
from brittlemap.core.files import ROOT, home
from brittlemap.pipeline.publishing import publish
from brittlemap.report.words import markdown

STUDIES = {
    "gsm8k": "Its tables and figures are in [`figures/`](../figures), with [the validation]"
    "(../figures/validation.md) and [the paper's claims one by one](../figures/claims.md).",
    "models": "Twelve models answer the same problems.",
    "math": "Five models answer competition problems.",
    "thinking": "A puzzle's size is a known cause of failure, and is its task here.",
    "code": "Each model is asked what a short Python function returns.",
    "demo": "These are [templates](demo.md), so a finding is about one wording of a skill.",
}
OPENING = """# Results

`make results` writes this page from the studies, with seed 0. `make paper STUDY=name` gives any one
in full, with quoted examples and next steps.
[The account](mistakes.md) explains the rows, of which the largest are shown.
[Repair](repair.md) has the experiment.
"""


def section(name: str, run: bm.Run) -> str:
    """The account's largest rows and its unexplained rest, and then the findings of the modes."""
    account = run.cards[0]
    rows = ["| Points | What goes wrong | How it is known |", "|--:|---|---|"]
    for row in (row for row in account.rows if row["detailed"]):
        rows.append(
            f"| {row['points']:.1f} | {markdown(row['label'])} | {markdown(row['basis'])} |"
        )
    modes = [f"- {markdown(card.headline)}" for card in run.cards if card.verdict]
    opening = f"{STUDIES[name]} {markdown(account.headline)}"
    parts = [f"## `{name}`", opening, "\n".join(rows), "\n".join(modes), markdown(run.credit())]
    return "\n\n".join(filter(None, parts))


if __name__ == "__main__":
    runs = {
        name: bm.run_study(name, home() / "runs" / f"{name}-quick", settings={"quick": True})
        for name in list(STUDIES)[1:]
    }
    runs["gsm8k"] = bm.run_study("gsm8k", home() / "runs" / "gsm8k")
    publish(runs["gsm8k"], ROOT / "figures")
    sections = [section(name, runs[name]) for name in STUDIES]
    (ROOT / "docs" / "results.md").write_text(OPENING + "\n" + "\n\n".join(sections) + "\n")
