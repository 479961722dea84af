"""`bm.tables`: each returns a table that shows itself, has `.data`, and can `.save(run)`."""

from brittlemap.report.overview_tables import accuracy_table as accuracy
from brittlemap.report.overview_tables import causes_table as causes
from brittlemap.report.overview_tables import disputes_table as disputes
from brittlemap.report.overview_tables import skill_table as by_skill
from brittlemap.report.paper_tables import table1, table2, table2_published, table3

__all__ = [
    "accuracy",
    "by_skill",
    "causes",
    "disputes",
    "table1",
    "table2",
    "table2_published",
    "table3",
]
