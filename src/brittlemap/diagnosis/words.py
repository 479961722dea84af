"""What the analyst found, and how accurate it is, put into words by the files in templates/."""

import re
import shlex
from functools import partial
from typing import Any

import jinja2

from brittlemap.diagnosis.local.expressions import show

TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("brittlemap.diagnosis"),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
TEMPLATES.filters |= {
    "number": show,
    "brief": partial(re.compile(r"^(.{60}).{10,}(.{60})$").sub, r"\1 … \2"),
    "count": "{:,}".format,
    "percent": lambda share, digits=1: f"{share:.{digits}%}",
    "quoted": shlex.quote,
}


def worded(block: str, /, **facts: Any) -> str:
    """One block of sentences.jinja, on one line."""
    template = TEMPLATES.get_template("sentences.jinja")
    return " ".join("".join(template.blocks[block](template.new_context(facts))).split())
