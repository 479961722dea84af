"""The explorer inside a notebook."""

import os
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from IPython import get_ipython
from IPython.display import display
from ipywidgets import HTML

from brittlemap.core.errors import BrittlemapError
from brittlemap.core.files import home
from brittlemap.core.findings import HypothesisId
from brittlemap.core.runs import Run, open_run
from brittlemap.core.study import load_study
from brittlemap.report.explorer import page
from brittlemap.report.explorer.contents import contents
from brittlemap.report.words import render

WIDGET = "application/vnd.jupyter.widget-view+json"


def find_run(study: str = "", out: str = "") -> Run:
    """The run in `out`, else the study's, else BRITTLEMAP_RUN's, else that of gsm8k or of demo."""
    runs = home() / "runs"
    if out:
        folders = [Path(out)]
    elif study:
        folders = [runs / load_study(str(study)).name]
    elif named := os.environ.get("BRITTLEMAP_RUN"):
        folders = [Path(named)]
    else:
        folders = [runs / "gsm8k", runs / "demo"]
    for run in map(Run, folders):
        if "modes" in run:
            return open_run(run.folder)
        if "traces" in run:
            raise BrittlemapError(
                f"The run in {run.folder} is not finished. Run its notebooks up to 04_analyze, or "
                "the command that made it."
            )
    raise BrittlemapError(
        f"There is no finished run in {' or '.join(map(str, folders))}. Make one with "
        f"`brittlemap paper {study or 'demo'}`, or set `out` to a run folder."
    )


def show(run: Run | str | os.PathLike[str], *, height: int = 680, **view: object) -> None:
    """Show the explorer of a run's present tables. The run may be named by its folder or study.

    `view` takes the names in its links, such as `mode=12`. The page is not saved with the notebook.
    """
    if isinstance(run, str | os.PathLike):
        run = find_run(out=str(run)) if Run(str(run)).folder.is_dir() else find_run(str(run))
    if not isinstance(run, Run):
        raise BrittlemapError("show takes a run, its folder or its study. bm.run makes one.")
    # A row of a table of numbers holds its ids as floats.
    link = {
        name: str(int(value) if isinstance(value, float) and value.is_integer() else value)
        for name, value in view.items()
        if value not in (None, "")
    }
    mode = view.get("mode")
    held = contents(run, link.get("trace"), mode if isinstance(mode, HypothesisId) else None)
    _check_view(link, held)
    address = f"explorer.html#{urlencode(link)}"
    frame = render("frame.html", address=address, page=page(held), height=int(height))
    display({"text/plain": f"The explorer: {address} in {run!r}", **_unsaved(frame)}, raw=True)


def _unsaved(frame: str) -> dict[str, Any]:
    """The frame as an output that a saved notebook does not keep, since it holds every trace."""
    if not (kernel := getattr(get_ipython(), "kernel", None)):
        return {"text/html": frame}  # there is no notebook to save
    if not kernel.get_parent()["content"].get("allow_stdin"):
        return {}  # nobody is watching, and papermill would store even a widget
    return {WIDGET: {"version_major": 2, "version_minor": 0, "model_id": HTML(frame).model_id}}


def _check_view(link: dict[str, str], held: dict[str, Any]) -> None:
    traces, models = held["traces"], list(dict(held["accuracies"]))
    keys = zip(traces["model"], traces["trace_id"], strict=True)
    choices = {
        "view": ["account", "modes", *["clusters"] * held["mapped"]],
        "mode": held["tree"]["mode_id"],
        "cluster": held["tables"]["cluster_rates"]["cluster_id"],
        "of": models,
        "trace": [trace for model, trace in keys if link.get("of", model) == model],
        "search": [link.get("search")],
        "model": models,
        "outcome": ["failed", *traces["status"], "disputed", "doubtful"],
        "mistake": dict(held["mistakes"]),
        "cause": dict(held["causes"]),
        "skill": filter(None, traces["skill"]),
        "category": held["categories"],
        "colour": ["outcome", "rate", "group", "category"] if held["mapped"] else [],
    }
    if unknown := sorted(set(link) - set(choices)):
        raise BrittlemapError(f"A view has no '{unknown[0]}'. It takes: {', '.join(choices)}.")
    for name, values in choices.items():
        if name in link and link[name] not in (known := list(dict.fromkeys(map(str, values)))):
            listed = ", ".join(known if len(known) <= 12 else [*known[:3], "…", known[-1]])
            advice = f"It takes: {listed}." if known else "It has none to choose from."
            raise BrittlemapError(f"This run cannot show {name}={link[name]}. {advice}")
