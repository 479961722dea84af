"""The tables and figures of a run that may be committed: they quote no sentence of its data."""

from pathlib import Path

from brittlemap.core.output import Output
from brittlemap.core.runs import Run
from brittlemap.report.cards import as_markdown

TABLE_FORMS = (".csv", ".md", ".tex")
# These quote the data, or GSM8K has none.
UNPUBLISHED = ("account", "disputes", "doubtful_gold", "by_skill")


def publish(run: Run, folder: Path) -> None:
    names = run.files()
    with Output(folder, "figures") as output:
        output.path("findings.md").write_bytes(as_markdown(run, quotes=False).encode())
        for path in map(Path, names):
            is_table = f"notes/table-{path.stem}.json" in names and path.suffix in TABLE_FORMS
            if path.parent.name == "figures" or (is_table and path.stem not in UNPUBLISHED):
                output.path(path.name).write_bytes((run.folder / path).read_bytes())
