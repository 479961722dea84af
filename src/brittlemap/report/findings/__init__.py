"""A run's findings as cards. Every number and every judgement comes from its tables.

A new kind of card is a template in templates/cards/, and a `card(...)` that gives it its facts.
"""

from brittlemap.core.runs import Run
from brittlemap.report.cards import as_markdown, in_order, store
from brittlemap.report.findings import models, modes, notes, overview


def write(run: Run) -> None:
    parts = (overview, modes, models, notes)
    store(run, in_order(card for part in parts for card in part.cards(run)))
    run.write_text("findings.md", as_markdown(run))
