"""The functions that the notebook 06_compare calls, to compare models on the same problems."""

from brittlemap.report.comparison import differences_table as differences_table
from brittlemap.report.comparison import doubtful_table as doubtful_table
from brittlemap.report.comparison import paired_table as paired_table
from brittlemap.report.comparison import plot_profiles as plot_profiles
from brittlemap.report.comparison import weaknesses_table as weaknesses_table
from brittlemap.stats.comparison import ability_only as ability_only
from brittlemap.stats.comparison import differences as differences
from brittlemap.stats.comparison import doubtful_gold as doubtful_gold
from brittlemap.stats.comparison import false_alarms as false_alarms
from brittlemap.stats.comparison import holding as holding
from brittlemap.stats.comparison import own_tests as own_tests
from brittlemap.stats.comparison import paired_tests as paired_tests
from brittlemap.stats.comparison import panel as panel
from brittlemap.stats.comparison import profiles as profiles
from brittlemap.stats.comparison import telling_modes as telling_modes
from brittlemap.stats.comparison import weaknesses as weaknesses
