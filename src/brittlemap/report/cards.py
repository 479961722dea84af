"""Findings stored with a run, and rendered for the terminal and as Markdown."""

import re
import shutil
import sys
import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import asdict

from brittlemap.core.findings import HEADINGS, Finding
from brittlemap.core.runs import Run
from brittlemap.report.words import render

WIDEST = 100


def sections(cards: Sequence[Finding]) -> dict[str, list[Finding]]:
    """The cards under their headings, in the order of the report."""
    grouped = {title: [c for c in cards if c.topic == topic] for topic, title in HEADINGS.items()}
    return {title: own for title, own in grouped.items() if own}


def in_order(cards: Iterable[Finding]) -> list[Finding]:
    return [card for own in sections(list(cards)).values() for card in own]


def store(run: Run, cards: Sequence[Finding]) -> None:
    run.note("findings", cards=[asdict(card) for card in cards])


def as_text(cards: Sequence[Finding]) -> str:
    """Wrapped only for a terminal, so that a log can be searched for a sentence."""
    width = min(shutil.get_terminal_size().columns, WIDEST) if sys.stdout.isatty() else sys.maxsize
    lines = []
    for line in render("findings.txt", sections=sections(cards)).splitlines():
        printable = "".join(c if c.isprintable() else " " for c in line)
        hanging = " " * re.match(r" *[\d.]+ [█▏]+ +|[ >-]*", line).end()  # type: ignore[union-attr]
        lines.append(
            textwrap.fill(printable, width, subsequent_indent=hanging, break_on_hyphens=False)
        )
    return "\n".join(lines)


def as_markdown(run: Run, quotes: bool = True) -> str:
    """Without `quotes`, it holds no sentence of the data."""
    return render("findings.md", run=run, sections=sections(run.cards), quotes=quotes)
