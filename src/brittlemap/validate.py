"""The functions that the notebook 05_validate calls, to try both methods on simulated outcomes."""

from brittlemap.report.validation import claims_table as claims_table
from brittlemap.report.validation import planted_table as planted_table
from brittlemap.report.validation import plot_planted as plot_planted
from brittlemap.report.validation import plot_shuffles as plot_shuffles
from brittlemap.report.validation import summary as summary
from brittlemap.stats.validation.checks import by_length as by_length
from brittlemap.stats.validation.checks import false_alarms as false_alarms
from brittlemap.stats.validation.checks import planted as planted
from brittlemap.stats.validation.checks import replication as replication
from brittlemap.stats.validation.checks import shuffled as shuffled
from brittlemap.stats.validation.claims import judge_claims as judge_claims
from brittlemap.stats.validation.methods import Subject as Subject
