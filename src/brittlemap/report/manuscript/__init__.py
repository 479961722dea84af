"""paper.pdf: a report typeset by Typst from the run's tables, figures and findings.

Its words are in paper.typ. The run's facts reach that as JSON, never as markup.
"""

import json
import re
import shutil
import tempfile
from pathlib import Path

import typst

from brittlemap.core.errors import BrittlemapError
from brittlemap.core.runs import Run
from brittlemap.report.manuscript.facts import facts

TEMPLATE = [Path(__file__).with_name(name) for name in ("paper.typ", "style.typ", "references.yml")]
# Scripts and symbols that the fonts inside Typst lack. Only for these are the system's searched.
OTHER_SCRIPTS = re.compile("[\u0530-\u1dff\u2600-\U0010ffff]")


def write(run: Run) -> None:
    text = json.dumps(held := facts(run), ensure_ascii=False, default=int)
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        for path in [*TEMPLATE, *(run.path(f"figures/{name}.pdf") for name in held["figures"])]:
            shutil.copyfile(path, root / path.name)
        (root / "run.json").write_text(text, encoding="utf-8")
        try:
            pdf = typst.compile(
                str(root / "paper.typ"), ignore_system_fonts=not OTHER_SCRIPTS.search(text)
            )
        except typst.TypstError as error:
            raise BrittlemapError(
                f"Cannot typeset paper.pdf: {error.message}. Run the study again, which remakes "
                "any damaged table or figure."
            ) from error
    with run.writing("paper.pdf") as partial:
        partial.write_bytes(pdf)
