"""Findings rendered for the terminal and as Markdown."""

import shutil
import sys
import textwrap
from collections.abc import Sequence
from itertools import groupby

from brittlemap.core.findings import HEADINGS, Finding
from brittlemap.core.runs import Run
from brittlemap.report.table import markdown


def as_text(cards: Sequence[Finding]) -> str:
    """Wrapped only for a terminal, so that a log can be searched for a sentence."""
    width = shutil.get_terminal_size().columns if sys.stdout.isatty() else 10**6
    width = width if width == 10**6 else min(width, 100)
    lines = []
    for topic, group in groupby(cards, lambda card: card.topic):
        lines += [HEADINGS[topic].upper(), ""]
        for card in group:
            parts = [
                ("- ", card.headline),
                ("  ", card.evidence),
                *(("    > ", example) for example in card.examples),
                ("  Next: ", card.advice),
                ("  ", f"({card.small_print})" * bool(card.small_print)),
            ]
            for lead, text in parts:
                printable = "".join(c if c.isprintable() else " " for c in text)
                indents = {"initial_indent": lead, "subsequent_indent": " " * len(lead)}
                lines += textwrap.wrap(printable, width, break_on_hyphens=False, **indents)  # type: ignore[arg-type]
            lines.append("")
    return "\n".join(lines)


def as_markdown(run: Run, cards: Sequence[Finding] | None = None, quotes: bool = True) -> str:
    """Without `quotes`, it holds no sentence of the data."""
    blocks = [f"# {markdown(run.title)}"]
    for topic, group in groupby(cards or run.cards, lambda card: card.topic):
        blocks.append(f"## {HEADINGS[topic]}")
        for card in group:
            blocks.append(f"**{markdown(card.headline)}** {markdown(card.evidence)}".strip())
            blocks += [f"> {markdown(example)}" for example in card.examples if quotes]
            blocks += [f"*Next:* {markdown(card.advice)}"] * bool(card.advice)
            blocks += [f"<sub>{markdown(card.small_print)}</sub>"] * bool(card.small_print)
    return "\n\n".join([*blocks, markdown(run.credit())]) + "\n"
