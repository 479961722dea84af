"""Each prompt is a TOML file here. A changed one has no cached replies, unless `cached_as` keeps
its former wording."""

import tomllib
from collections.abc import Iterable
from pathlib import Path
from textwrap import shorten

from brittlemap.core.errors import BrittlemapError

_FILES = sorted(Path(__file__).parent.glob("*.toml"))
_PROMPTS = {path.stem: tomllib.loads(path.read_text("utf-8"))["messages"] for path in _FILES}


def prompt(role: str) -> list[dict[str, str]]:
    """The chat messages that open each of a role's requests: an instruction and a worked example.

    `role` is "generator", "analyst" or "labeller".
    """
    if role not in _PROMPTS:
        raise BrittlemapError(f"There is no prompt for '{role}'. Try {', '.join(_PROMPTS)}.")
    return [{"role": m["role"], "content": m["content"]} for m in _PROMPTS[role]]


def conversation(name: str, text: str, **more: str) -> list[dict[str, str]]:
    """A prompt's instruction and worked example, and then `text` as the user's turn."""
    return [*_PROMPTS[name], {"role": "user", "content": text, **more}]


def one_line(text: str, width: int = 400) -> str:
    """Printable, and cut between words if it is written with spaces."""
    text = " ".join("".join(char if char.isprintable() else " " for char in text).split())
    cut = shorten(text, width, placeholder="...")
    return cut if cut != "..." else text[:width]


def listed(texts: Iterable[str]) -> str:
    return "\n".join(f"- {' '.join(text.split())[:400]}" for text in texts)


def hanging(text: str) -> str:
    """A user's text, with no line that could pass for one of a prompt's own headings."""
    return "\n  ".join(text.splitlines())
