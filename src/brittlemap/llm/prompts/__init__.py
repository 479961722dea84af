"""Each role's prompt is a TOML file here. Changing one changes the requests, so none is cached."""

import tomllib
from pathlib import Path

from brittlemap.core.errors import BrittlemapError

_FILES = sorted(Path(__file__).parent.glob("*.toml"))
_PROMPTS = {path.stem: tomllib.loads(path.read_text("utf-8"))["messages"] for path in _FILES}


def prompt(role: str) -> list[dict[str, str]]:
    """The chat messages that open each of a role's requests: an instruction and a worked example.

    `role` is "generator", "analyst" or "labeller".
    """
    if role not in _PROMPTS:
        raise BrittlemapError(f"There is no prompt for '{role}'. Try {', '.join(_PROMPTS)}.")
    return [dict(message) for message in _PROMPTS[role]]


def conversation(role: str, text: str) -> list[dict[str, str]]:
    """The role's instruction and worked example, and then `text` as the user's turn."""
    return [*prompt(role), {"role": "user", "content": text}]
