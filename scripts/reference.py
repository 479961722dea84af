"""Write docs/reference.md from `--help`, the docstrings and the comments on the settings."""

import argparse
import inspect
import json
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any, get_args

from pydantic import BaseModel

import brittlemap as bm
from brittlemap.cli import command_line
from brittlemap.cli.generate import add_server_arguments
from brittlemap.cli.grade import add_reading_arguments
from brittlemap.core.endpoint import Endpoint
from brittlemap.core.files import ROOT
from brittlemap.core.network import Call
from brittlemap.core.study import Study

PAGE = """# Reference

<!-- Written by `make docs`. Edit the help, the docstrings or scripts/reference.py. -->

These names are public, and keep working in later releases.

## Commands

Results go to stdout, and progress and errors to stderr. The exit status is 0 only when the work
was done: 1 after an error ([2 for `check`](weekly.md#check-a-checkpoint)), 130 after Ctrl-C, and
141 after a closed pipe.

{commands}

## Python

After `import brittlemap as bm`, `help(bm.name)` gives the details, and the arguments that "…"
stands for. A served model is a name, or a dictionary of [server options](#server-options).

{names}

## Study settings

A study is a TOML file, like those in `data/studies/`. Paths are relative to it, and an unknown
key is an error. It has recorded `[traces]`, or `[problems]` and a `[generator]`. That section,
`[analyst]`, `[labeller]` and `[embedder]` take `model`, the [server options](#server-options) with
underscores, and `batch_size` for embeddings.

{settings}

## Environment variables

- `BRITTLEMAP_HOME`: the data folder, with `downloads/`, `cache/` and `runs/`. By default it is
  `data/` in a checkout, and otherwise the user's data folder.
- `BRITTLEMAP_MIRROR`: a folder of `<owner>/<repo>/<path>`, read before any download.
- `BRITTLEMAP_OFFLINE=1`: stops every call below, except to this computer.
  `HF_HUB_OFFLINE=1` stops the downloads.
- `BRITTLEMAP_RUN`: the run that `07_explore` opens by default.

## Network calls

These are all. brittlemap sends no telemetry, and turns off onnxruntime's.

| To | When |
|---|---|
{calls}
"""
ORDER = "run check select paper example grade generate diagnose apply repair score-analyst"
ORDER += " fit-analyst"
SHARED = {"Reading options": add_reading_arguments, "Server options": add_server_arguments}


def options(parser: argparse.ArgumentParser) -> dict[str, str]:
    """The help of each option, by the way it is written."""
    found = {}
    for action in parser._actions:
        is_plain = action.dest == "help" or (action.required and action.dest in ("out", "model"))
        if action.help and not is_plain:
            value = "" if action.nargs == 0 else action.metavar or action.dest.upper()
            found[" ".join([*action.option_strings, value]).strip()] = action.help
    return found


def bullets(entries: dict[str, str]) -> str:
    return "\n".join(f"- `{name}`: {text}" for name, text in entries.items())


def commands() -> Iterator[str]:
    shared = {}
    for title, add in SHARED.items():
        add(parser := argparse.ArgumentParser())
        shared[title] = options(parser)
    (listed,) = command_line()._subparsers._group_actions
    own = {name: options(parser) for name, parser in listed.choices.items()}
    takes: dict[str, list[str]] = {name: [] for name in own}
    for title, group in shared.items():
        for name in own:
            if group.items() <= own[name].items():
                own[name] = {key: text for key, text in own[name].items() if key not in group}
                takes[name].append(f"[{title.lower()}](#{title.lower().replace(' ', '-')})")
    counts = Counter(entry for entries in own.values() for entry in entries.items())
    shared["Common options"] = common = dict(entry for entry in counts if counts[entry] > 2)
    for choice in sorted(listed._choices_actions, key=lambda one: ORDER.split().index(one.dest)):
        name = choice.dest
        needed = (a for a in listed.choices[name]._actions if a.required or not a.option_strings)
        usage = " ".join([name, *map(_usage, needed)])
        others = [key for key, text in own[name].items() if common.get(key) == text]
        also = [*(f"`{key.split()[0]}`" for key in others if key[0] == "-"), *takes[name]]
        said = f"{choice.help[0].upper()}{choice.help[1:]}."
        yield f"### `brittlemap {usage}`\n\n{said}" + f" It takes {', '.join(also)}." * bool(also)
        yield bullets({key: text for key, text in own[name].items() if key not in others})
    for title, group in shared.items():
        yield f"### {title}\n\n{bullets(group)}"


def _usage(action: argparse.Action) -> str:
    value = action.metavar or action.dest.upper()
    value = {"+": f"{value}...", "?": f"[{value}]"}.get(action.nargs, value)
    return " ".join([*action.option_strings, value])


def names() -> dict[str, str]:
    """A function's positional arguments and first sentence, or else a first paragraph."""
    found = {}
    for name in sorted(bm.__all__, key=str.lower):
        thing = getattr(bm, name)
        said = " ".join(inspect.getdoc(thing).partition("\n\n")[0].split())
        said = re.split(r"(?<=\.) (?=[A-Z`])", said)[0] if inspect.isfunction(thing) else said
        if inspect.isfunction(thing):
            given = inspect.signature(thing).parameters.values()
            first = [one.name for one in given if one.kind is one.POSITIONAL_OR_KEYWORD]
            name += f"({', '.join(first + ['…'] * (len(first) < len(given)))})"
        elif thing in (bm.tables, bm.plots):
            said += f" They are {', '.join(f'`{member}`' for member in thing.__all__)}."
        found[name] = said
    return found


def settings(model: Any = Study, title: str = "At the top") -> Iterator[str]:
    """A line for each section, with its keys' defaults and comments."""
    comments = dict(re.findall(r"(?m)^    (\w+): .*  # (.*)", inspect.getsource(model)))
    keys, sections = [], {}
    for name, field in model.model_fields.items():
        kind = (get_args(field.annotation) or [field.annotation])[0]
        if inspect.isclass(kind) and issubclass(kind, BaseModel):
            sections[name] = kind
            continue
        has_default = not field.is_required() and field.default
        key = f"`{name}={json.dumps(field.default)}`" if has_default else f"`{name}`"
        keys.append(f"{key} ({comments[name]})" if name in comments else key)
    yield f"- {title}: {', '.join(keys)}."
    for name, section in sections.items():
        if section is not Endpoint:
            yield from settings(section, f"`[{name}]`")


def page() -> str:
    return PAGE.format(
        commands="\n\n".join(filter(None, commands())),
        names=bullets(names()),
        settings="\n".join(settings()),
        calls="\n".join("| {} | {} |".format(*call.value) for call in Call),
    )


if __name__ == "__main__":
    (ROOT / "docs" / "reference.md").write_text(page(), encoding="utf-8")
