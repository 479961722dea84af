"""The steps of 06_compare: several models on the same problems, with their tables and figure."""

from brittlemap.report.comparison import (
    differences_table,
    doubtful_table,
    paired_table,
    plot_profiles,
    weaknesses_table,
)
from brittlemap.stats.comparison import (
    ability_only,
    doubtful_gold,
    own_tests,
    paired_tests,
    profiles,
    reasoning_panel,
    shared_tests,
    still_hold,
    telling_modes,
    weaknesses,
)
from brittlemap.stats.evidence import Evidence
from brittlemap.stats.paired import differences

__all__ = [
    "Evidence",
    "ability_only",
    "differences",
    "differences_table",
    "doubtful_gold",
    "doubtful_table",
    "own_tests",
    "paired_table",
    "paired_tests",
    "plot_profiles",
    "profiles",
    "reasoning_panel",
    "shared_tests",
    "still_hold",
    "telling_modes",
    "weaknesses",
    "weaknesses_table",
]
