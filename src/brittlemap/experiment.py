"""The functions that the notebook 08_repair calls."""

from brittlemap.repair.parts import parts
from brittlemap.repair.recording import gains, of, recipe_of
from brittlemap.report.repair import gains_table, note, plot_gains

__all__ = ["gains", "gains_table", "note", "of", "parts", "plot_gains", "recipe_of"]
