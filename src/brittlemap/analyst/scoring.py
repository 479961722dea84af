"""How often an analyst finds the step that people labelled as the first wrong one."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from brittlemap.live.settings import Endpoint


def accuracy_note(endpoint: Endpoint | None, with_reference: float) -> str:
    """The analyst's measured accuracy, in a sentence or two for under Table 1."""
    return "This analyst's accuracy has not been measured."
