"""The manual: its commands run, its generated pages are current, and its links lead somewhere."""

import os
import re
import runpy
import shlex
import subprocess
import sys

import pytest

from brittlemap.cli import command_line
from brittlemap.core.files import ROOT

README, DOCS = ROOT / "README.md", ROOT / "docs"
PAGES = [README, ROOT / "CHANGELOG.md", *sorted(DOCS.glob("*.md"))]


def blocks(page):
    return re.findall(r"(?s)```(\w+)\n(.*?)```", page.read_text("utf-8"))


def shell(script, folder):
    """All that a script prints, with single spaces. `brittlemap` and `python` are these."""
    ours = f'python() {{ "{sys.executable}" "$@"; }}; brittlemap() {{ python -m brittlemap "$@"; }}'
    done = subprocess.run(
        ["bash", "-ec", f"exec 2>&1; {ours}\n{script}"], cwd=folder, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout
    return " ".join(done.stdout.split())


def test_the_tutorial_runs_and_prints_what_it_shows(tmp_path):
    parts = blocks(DOCS / "tutorial.md")
    forms = {"sh": "{}", "python": "python - <<'END'\n{}END\n"}
    printed = shell(
        "".join(forms[kind].format(code) for kind, code in parts if kind in forms), tmp_path
    )
    shown = [line for kind, text in parts if kind == "text" for line in text.splitlines()]
    assert len(shown) > 5
    assert [line for line in shown if " ".join(line.split()) not in printed] == []
    assert "problems that state a fraction" in printed and "asks for change" in printed


def test_the_readmes_commands_run(tmp_path):
    """Here make only shows what it would do. `.ci/run` runs both of its targets."""
    (_, opening), (_, own_log) = blocks(README)
    assert "Not explained" in shell(own_log, tmp_path)
    assert (tmp_path / "results" / "explorer.html").is_file()
    environment = {name: value for name, value in os.environ.items() if "MAKE" not in name}
    paper, test = (
        subprocess.check_output(
            [*shlex.split(line, comments=True), "-n"], cwd=ROOT, env=environment
        )
        for line in opening.splitlines()
    )
    assert b"-m brittlemap paper" in paper and b"-m pytest" in test


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_every_command_parses_and_every_link_leads_somewhere(page):
    scripts = "".join(code for kind, code in blocks(page) if kind == "sh").replace("\\\n", "")
    for line in re.findall(r"(?m)^brittlemap ([^>\n]*)", scripts):
        assert command_line().parse_args(shlex.split(line, comments=True)).command
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        assert (target := page.parent / path if path else page).exists(), path
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text("utf-8").lower())
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]


@pytest.mark.parametrize("script", ["scripts/reference.py", "benchmarks/evidence.py"])
def test_a_generated_page_is_current(script):
    path = ROOT / script
    written = runpy.run_path(str(path))["page"]()
    assert written == (DOCS / f"{path.stem}.md").read_text("utf-8"), "run `make docs`"


def test_the_readmes_figures_are_the_evidences():
    figures = set(re.findall(r"\d+\.\d(?=%| points)", README.read_text("utf-8")))
    assert figures and figures <= set(
        re.findall(r"\d+\.\d", (DOCS / "evidence.md").read_text("utf-8"))
    )
