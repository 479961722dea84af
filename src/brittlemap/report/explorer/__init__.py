"""The explorer: a run, or a check, as one web page that needs no network and no server."""

import base64
import gzip
import hashlib
import json
from pathlib import Path
from typing import Any

from brittlemap.core.runs import Run
from brittlemap.report.explorer.contents import contents
from brittlemap.report.words import render

ASSETS = Path(__file__).parent
SCRIPTS = """dom data state search latex tree colours regions map account findings group lists steps
trace check export controls main"""


def write(run: Run) -> None:
    run.write_text("explorer.html", page(contents(run)))


def page(held: dict[str, Any]) -> str:
    """The whole page. The run's text is only ever inside the packed data, never in the markup."""
    data = json.dumps(held, separators=(",", ":"), allow_nan=False, default=list)
    ours = [(ASSETS / f"scripts/{name}.js").read_text("utf-8") for name in SCRIPTS.split()]
    scripts = ["\n".join(['"use strict";', *ours])]
    if held["mapped"]:
        from plotly.offline import get_plotlyjs

        scripts.append(get_plotlyjs().replace("\r\n", "\n"))
    return render(
        "explorer.html",
        scripts=scripts,
        hashes=[base64.b64encode(hashlib.sha256(s.encode()).digest()).decode() for s in scripts],
        style=(ASSETS / "style.css").read_text("utf-8"),
        data=base64.b64encode(gzip.compress(data.encode(), 4, mtime=0)).decode(),
    )
