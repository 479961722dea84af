"""Records put into words by the templates in templates/.

A user's text is only ever a value. It never becomes a template's source, and since its line breaks
become spaces, it cannot start a paragraph either.
"""

import re
from typing import Any

import jinja2
import pandas as pd

from brittlemap.core import phrasing
from brittlemap.core.findings import CAUSES


def _one_line(value: object) -> object:
    return " ".join(value.split()) if type(value) is str else value


def _p_is(p: float, floor: float = 0.0) -> str:
    shown = phrasing.p_bound(p, floor)
    return f"p = {shown}" if shown == phrasing.p_value(p) else f"p {shown}"


TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("brittlemap.report"),
    undefined=jinja2.StrictUndefined,
    autoescape=jinja2.select_autoescape(["html"]),
    finalize=_one_line,
    trim_blocks=True,
    lstrip_blocks=True,
)
TEMPLATES.filters |= {
    "cause": CAUSES.__getitem__,
    "count": lambda number: f"{int(number):,}",
    "p_is": _p_is,
    "p_value": phrasing.p_value,
    "percent": lambda share, digits=0: phrasing.percent(share, digits),
    "plural": lambda number, noun: phrasing.plural(int(number), noun),
    "points": lambda difference, digits=1: f"{100 * difference:+.{digits}f}",
    "who": phrasing.who,
}
TEMPLATES.tests["known"] = pd.notna


def paragraphs(template: str, block: str, /, **facts: Any) -> list[str]:
    """The paragraphs of one block of templates/<template>.jinja, or none if it lacks the block."""
    source = TEMPLATES.get_template(f"{template}.jinja")
    if block not in source.blocks:
        return []
    text = "".join(source.blocks[block](source.new_context(facts)))
    return [" ".join(part.split()) for part in re.split(r"\n\s*\n", text) if part.strip()]
