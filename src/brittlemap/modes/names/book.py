"""The names of the phrase book that are open to a log, each with its pattern."""

import tomllib
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from brittlemap.modes.names.patterns import Matcher

OPEN = 0.03  # the share of a log's sentences that opens a section
# How much a name is liked if it comes from a frame, is vague, or gives only a topic.
FRAMED, VAGUE, BARE = 0.9, 0.85, 0.7


@dataclass(frozen=True)
class Name:
    label: str
    pattern: str  # what a sentence holds if the name is true of it
    preference: float = 1.0


@cache
def book() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name("book.toml").read_text(encoding="utf-8"))


def names_for(matcher: Matcher) -> list[Name]:
    names = []
    for section in book()["sections"]:
        if matcher(section.get("when", "")).sum() >= OPEN * len(matcher.tokens):
            names += [
                Name(label, pattern, VAGUE if label in book()["vague"] else 1)
                for label, pattern in section["names"].items()
            ]
            names += [
                Name(frame.format(topic), f"{doing} & {about}", FRAMED if doing else BARE)
                for frame, doing in section.get("frames", {}).items()
                for topic, about in section.get("topics", {}).items()
            ]
    return names
