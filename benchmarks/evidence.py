"""Write docs/evidence.md from the figures in results/, without measuring anything."""

import json
from pathlib import Path
from statistics import fmean

import jinja2

from brittlemap.diagnosis.scoring import ACCURACY

HERE = Path(__file__).parent
PAGE = HERE.parent / "docs" / "evidence.md"


def page() -> str:
    results = {
        path.stem: json.loads(path.read_text()) for path in (HERE / "results").glob("*.json")
    }
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(HERE),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters |= {
        "n": lambda number, digits=0: f"{number:,.{digits}f}",
        "percent": lambda share, digits=0: f"{share:.{digits}%}",
        "mean": fmean,
    }
    return templates.get_template("evidence.md.jinja").render(
        {name: result["figures"] for name, result in results.items()},
        machines={name: result["machine"] for name, result in results.items()},
        first_errors=json.loads(ACCURACY.read_text()),
    )


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
