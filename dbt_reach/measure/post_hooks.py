"""What a post-hook does to its model's table, as a query over the model's own."""

import re
from collections.abc import Callable

from dbt_reach.core.column_types import family_of
from dbt_reach.core.dialects import Dialect
from dbt_reach.core.graph import Unanalysable
from dbt_reach.dbt.artifacts import Node, as_mapping
from dbt_reach.dbt.hooks import hooks_of, keeps_data, writing_hooks
from dbt_reach.dbt.project import Project
from dbt_reach.measure.not_measured import NotMeasurable, QueryFailed
from dbt_reach.measure.warehouse import Column
from dbt_reach.sql.splicing import quoted
from dbt_reach.sql.updates import Update, read_update

StoredColumns = Callable[[str], list[Column]]
"""The columns of a table made from a query. A type is empty unless it is known in full."""

_DELETE = re.compile(r"delete\s+from\s+\{\{\s*this\s*\}\}\s+where\s+([^{;]+);?", re.IGNORECASE)
_UPDATE = re.compile(r"update\s+\{\{\s*this\s*\}\}\s+set\s+([^{;]+);?", re.IGNORECASE)
_MAKES_ANOTHER_VIEW = re.compile(r"create\s+(or\s+replace\s+)?(secure\s+)?view\s+(?!\{\{ this \}\}\s)", re.IGNORECASE)
_CALLS = re.compile(r"(call|exec|execute|do)\b", re.IGNORECASE)


def after_hooks(project: Project, node: Node, sql: str, columns_of: StoredColumns) -> str:
    """A simple DELETE is a filter, and a simple UPDATE a projection. No other hook that writes can be followed."""
    writing = writing_hooks(project, node)
    obstacle = f"{node.label} has a hook that may alter rows"
    for hook in hooks_of(project, node):
        statements = [text for text in hook.statements if not keeps_data(text) and not _MAKES_ANOTHER_VIEW.match(text)]
        may_alter = hook.text in writing or any(map(_CALLS.match, statements))
        if not statements or not may_alter:
            continue
        if hook.runs_first:
            raise NotMeasurable(obstacle)
        if deletion := _DELETE.fullmatch(hook.text):
            sql = f"select * from (\n{sql}\n) hooked where case when {deletion[1]}\nthen 1 else 0 end = 0"
        elif (update := _UPDATE.fullmatch(hook.text)) and _is_typed_by_its_query(node):
            try:
                sql = _updated(sql, read_update(update[1], project.dialect), columns_of, project.dialect)
            except (Unanalysable, QueryFailed) as reason:
                raise NotMeasurable(f"{obstacle}, and {reason}") from None
        else:
            raise NotMeasurable(obstacle)
    return sql


def _is_typed_by_its_query(node: Node) -> bool:
    """A contract brings lengths and constraints of its own, and an UPDATE of a view writes to another table."""
    has_contract = as_mapping(node.config.get("contract")).get("enforced")
    return node.config.get("materialized") in ("table", "incremental") and not has_contract


def _updated(sql: str, update: Update, columns_of: StoredColumns, dialect: Dialect) -> str:
    """`set a = a / 3 where b` gives `select case when b then cast(a / 3 as integer) else a end as a, b`."""
    source = f"(\n{sql}\n) hooked"
    columns = {dialect.stored(column.name): column for column in columns_of(f"select * from {source}")}
    values = ", ".join(f"({each.sql}\n) as reach_v{n}" for n, each in enumerate(update.assignments))
    where = f" where {update.condition}\n" if update.condition else ""
    new_values = columns_of(f"select {values} from {source}{where}")

    items = {name: quoted(column.name, dialect) for name, column in columns.items()}
    for assignment, new in zip(update.assignments, new_values, strict=True):
        old = columns.get(assignment.column)
        if old is None or not old.type:
            raise Unanalysable("the type of a column that it sets is not known in full")
        # CAST would turn text into a number, say, where UPDATE may refuse.
        if not assignment.is_untyped and family_of(new.type) != family_of(old.type):
            raise Unanalysable("it sets a column to a value of another type")
        name, value = items[assignment.column], f"cast(({assignment.sql}\n) as {old.type})"
        if update.condition:
            value = f"cast(case when {update.condition}\nthen {value} else {name} end as {old.type})"
        items[assignment.column] = f"{value} as {name}"
    return f"select {', '.join(items.values())} from {source}"
