"""Records put into words by the templates in templates/.

A user's text is only ever a value. It never becomes a template's source, and since its line breaks
become spaces, it cannot start a paragraph either.
"""

import html
import re
from collections.abc import Mapping
from typing import Any

import jinja2
import pandas as pd
from markupsafe import Markup

from brittlemap.core import phrasing
from brittlemap.core.findings import CAUSES, Finding, Topic
from brittlemap.stats import verdicts
from brittlemap.stats.check import change
from brittlemap.stats.permutation import ALPHA

_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "]": "{]}"}
    | {"×": r"$\times$", "÷": r"$\div$", "−": "$-$", "≤": r"$\le$", "≥": r"$\ge$", "≠": r"$\ne$"}
    | {"≈": r"$\approx$", "√": r"$\surd$", "π": r"$\pi$", "“": "``", "”": "''", "–": "--"}
    | {"*": "{*}"}
)


def markdown(text: str) -> str:
    return re.sub(r"([\\`*_\[\]|$~])", r"\\\1", html.escape(text, quote=False))


def _p_is(p: float, floor: float = 0.0) -> str:
    shown = phrasing.p_bound(p, floor)
    return f"p = {shown}" if shown == phrasing.p_value(p) else f"p {shown}"


TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("brittlemap.report"),
    undefined=jinja2.StrictUndefined,
    autoescape=jinja2.select_autoescape(["html"]),
    finalize=lambda value: re.sub(r"\s+", " ", value) if type(value) is str else value,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)
TEMPLATES.filters |= {
    "bar": lambda size, largest: "█" * round(10 * size / largest) or "▏",
    "cause": CAUSES.__getitem__,
    "count": lambda number: f"{int(number):,}",
    "latex": lambda text: text.translate(_LATEX),
    "markdown": markdown,
    "p_is": _p_is,
    "percent": lambda share, digits=0: phrasing.percent(share, digits),
    "plural": lambda number, noun: phrasing.plural(int(number), noun),
    "points": lambda difference, digits=1: f"{round(100 * difference, digits) + 0.0:+.{digits}f}",
    "verbatim": Markup,  # no `str`, so its spaces stay
    "who": phrasing.who,
}
TEMPLATES.tests["known"] = pd.notna
TEMPLATES.globals |= {"ALPHA": ALPHA, "change": change, "verdicts": verdicts}  # for their constants
TEMPLATES.globals["say"] = TEMPLATES.get_template("phrases.jinja").module


def render(template: str, /, **facts: Any) -> str:
    return TEMPLATES.get_template(template).render(facts)


def paragraphs(template: str, block: str, /, **facts: Any) -> list[str]:
    """The paragraphs of one block of templates/<template>.jinja, or none if it lacks the block."""
    source = TEMPLATES.get_template(f"{template}.jinja")
    if block not in source.blocks:
        return []
    text = "".join(source.blocks[block](source.new_context(facts)))
    return [" ".join(part.split()) for part in re.split(r"\n\s*\n", text) if part.strip()]


def card(topic: Topic, kind: str, facts: Mapping[str, Any], **fields: Any) -> Finding:
    """A finding in the words of templates/cards/<kind>.jinja, which has a block for each text."""
    texts: dict[str, Any] = {
        name: " ".join(paragraphs(f"cards/{kind}", name, **facts))
        for name in ("headline", "evidence", "advice", "small_print")
    }
    caveats = paragraphs(f"cards/{kind}", "caveats", **facts)
    known = {name: value for name, value in fields.items() if pd.isna(value) is not True}
    return Finding(topic, **texts, caveats=caveats, kind=kind, **known)
