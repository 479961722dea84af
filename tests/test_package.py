"""The shape of the package: its layers, its public names, and its notebooks."""

import ast
import re
import subprocess
import sys

import nbformat
import pytest

import brittlemap
from brittlemap.core.files import PACKAGE, ROOT

LAYERS = """wordproblems core text grading traces llm embedding modes clusters stats diagnosis
account repair report pipeline cli""".split()  # noqa: SIM905
NOTEBOOKS = sorted((ROOT / "notebooks").glob("*.ipynb"))


def imported(code):
    for node in ast.walk(ast.parse(code)):
        if isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


def public_members(thing):
    return getattr(thing, "__all__", None) or [name for name in dir(thing) if name[0] != "_"]


def test_a_folder_imports_only_those_before_it():
    folders = {path.parent.name for path in PACKAGE.glob("*/__init__.py")}
    assert folders == {*LAYERS, "tables"}
    for number, layer in [*enumerate(LAYERS), (LAYERS.index("report"), "tables")]:
        for path in (PACKAGE / layer).rglob("*.py"):
            ours = [name for name in imported(path.read_text()) if name.startswith("brittlemap.")]
            assert not {name.split(".")[1] for name in ours} & set(LAYERS[number + 1 :]), path


def test_every_public_name_exists_and_is_documented():
    page = (ROOT / "docs" / "reference.md").read_text()
    for name in brittlemap.__all__:
        assert getattr(brittlemap, name).__doc__, name
        assert re.search(rf"`(bm\.)?{name}\b", page), name


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_notebook_has_no_outputs_and_uses_only_public_names(path):
    cells = nbformat.read(path, 4).cells
    assert not any(cell.get("outputs") for cell in cells)
    code = "\n".join(cell.source for cell in cells if cell.cell_type == "code")
    assert {name for name in imported(code) if name.startswith("brittlemap")} == {"brittlemap"}
    for name, member in re.findall(r"\bbm\.(\w+)\.?(\w*)", code):
        assert name in brittlemap.__all__
        assert not member or member in public_members(getattr(brittlemap, name)), (name, member)


def test_help_loads_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "brittlemap", "--help"]
    loaded = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "brittlemap.cli" in loaded and not re.search("numpy|pandas|pydantic", loaded)
