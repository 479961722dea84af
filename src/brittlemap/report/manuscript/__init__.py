"""paper.pdf: a report typeset by Typst from the run's tables, figures and findings.

Its words are in paper.typ. The run's facts reach that as JSON, never as markup.
"""

import shutil
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

import typst

from brittlemap.core.errors import BrittlemapError
from brittlemap.core.messages import warn
from brittlemap.core.runs import Run, as_json
from brittlemap.report.manuscript.facts import facts

TEMPLATE = [Path(__file__).with_name(name) for name in ("paper.typ", "style.typ", "references.yml")]
# The archival standard makes it an error that no font has a character. It also asks for a date.
PROBE = b"#set document(date: datetime(year: 2000, month: 1, day: 1)); #sys.inputs.text"


def write(run: Run) -> None:
    held = facts(run)
    characters = " ".join(c for c in set(as_json(held)) if c.isprintable())
    is_plain = _can_show(characters, ignore_system_fonts=True)
    held["boxes"] = not is_plain and not _can_show(characters)
    if held["boxes"]:
        warn(
            "paper.pdf shows boxes for characters that no installed font has. For Chinese, "
            "Japanese or Korean, install Noto Sans CJK and run the study again."
        )
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        for path in [*TEMPLATE, *(run.path(f"figures/{name}.pdf") for name in held["figures"])]:
            shutil.copyfile(path, root / path.name)
        (root / "run.json").write_text(as_json(held), encoding="utf-8")
        try:
            pdf = typst.compile(str(root / "paper.typ"), ignore_system_fonts=is_plain)
        except typst.TypstError as error:
            raise BrittlemapError(
                f"Cannot typeset paper.pdf: {error.message}. Run the study again, which remakes "
                "any damaged table or figure."
            ) from error
    with run.writing("paper.pdf") as partial:
        partial.write_bytes(pdf)


def _can_show(text: str, **fonts: Any) -> bool:
    with suppress(typst.TypstError):
        return bool(typst.compile(PROBE, sys_inputs={"text": text}, pdf_standards="a-2b", **fonts))
    return False
