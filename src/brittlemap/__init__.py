"""Show where a language model's reasoning breaks. Only the names in `__all__` are public."""

from brittlemap.api import run, run_study
from brittlemap.errors import BrittlemapError
from brittlemap.runs import Run, open_run

__all__ = ["BrittlemapError", "Run", "open_run", "run", "run_study"]
