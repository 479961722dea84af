"""`bm.tables`: each returns a table that shows itself, has `.data`, and can `.save(run)`.

Their notes are in report/templates/tables/: a block for a table, and a paragraph for a note.
"""

from brittlemap.tables.account import account
from brittlemap.tables.categories import table1
from brittlemap.tables.clusters import table2, table2_published
from brittlemap.tables.grades import accuracy, by_skill, causes, disputes
from brittlemap.tables.modes import table3

__all__ = [
    "account",
    "accuracy",
    "by_skill",
    "causes",
    "disputes",
    "table1",
    "table2",
    "table2_published",
    "table3",
]
