"""Takes out of two compilations of a model what their environments made different.

Production compiles an incremental model with its filter, and a fresh CI schema without:

    base: select id from orders where id > (select max(id) from analytics.facts)
    head: select id from orders

Both become `select id from orders`, so that the filter is not taken for something that the pull request removed.
"""

import re
from enum import Enum, auto

from dbt_reach.dbt import templates
from dbt_reach.dbt.artifacts import Node
from dbt_reach.edits import branches
from dbt_reach.edits.edit import SqlPair
from dbt_reach.edits.placement import Placement

_MAY_NAME_A_SCHEMA = re.compile(r"target|this\.|schema")


class _Filter(Enum):
    """What to make of an incremental filter that only one side has, and that no block of the model's file explains."""

    AS_COMPILED = auto()
    """The pull request may have added or removed it, so it counts."""
    ONLY_DIFFERENCE = auto()
    """Nothing that the SQL is made from was edited, so the two sides are the same."""
    DROP_FROM_BASE = auto()
    DROP_FROM_HEAD = auto()


def in_one_mode(placement: Placement, old: Node, new: Node, sql: SqlPair) -> SqlPair:
    jinja = templates.whole_text(placement.head, new)
    if _MAY_NAME_A_SCHEMA.search(jinja):
        sql = SqlPair(sql.old, placement.in_production_schemas(sql.new, sql.old))
    if sql.old != sql.new and branches.ENVIRONMENT.search(jinja):
        sql = SqlPair(*branches.same_mode(sql.old, sql.new, old.template, new.template))
        sql = _without_a_macros_filter(placement, old, new, sql)
    return sql


def _without_a_macros_filter(placement: Placement, old: Node, new: Node, sql: SqlPair) -> SqlPair:
    """A filter that a macro wrote is known by its reading the model's own table."""
    own_table = old.relation_name or ""
    match _lone_filter(placement, old, new, sql):
        case _Filter.ONLY_DIFFERENCE:
            return SqlPair(sql.old, sql.old)
        case _Filter.DROP_FROM_BASE:
            return SqlPair(branches.without_self_reads(sql.old, sql.new, own_table, _removed_lines(old, new)), sql.new)
        case _Filter.DROP_FROM_HEAD:
            return SqlPair(sql.old, branches.without_self_reads(sql.new, sql.old, own_table, set()))
        case _Filter.AS_COMPILED:
            return sql


def _lone_filter(placement: Placement, old: Node, new: Node, sql: SqlPair) -> _Filter:
    base, head = placement.base, placement.head
    in_base, in_head = _names_own_table(old, sql.old), _names_own_table(old, sql.new)
    if in_base == in_head:
        return _Filter.AS_COMPILED
    if templates.same_source(base, old, head, new):
        if not templates.uses_vars(head, new):
            return _Filter.ONLY_DIFFERENCE
        return _Filter.DROP_FROM_BASE if in_base else _Filter.DROP_FROM_HEAD
    # The file was edited. The filter is still there if its macros are as they were, and no call of one was removed.
    same_macros = templates.macros_of(base, old) == templates.macros_of(head, new)
    lost_jinja = any("{" in line for line in _removed_lines(old, new))
    return _Filter.DROP_FROM_BASE if in_base and same_macros and not lost_jinja else _Filter.AS_COMPILED


def _names_own_table(node: Node, sql: str) -> bool:
    """`analytics.orders_daily` does not name `analytics.orders`."""
    return bool(node.relation_name and re.search(rf"{re.escape(node.relation_name)}(?!\w)", sql))


def _removed_lines(old: Node, new: Node) -> set[str]:
    before = {line.strip() for line in old.template.splitlines()}
    after = {line.strip() for line in new.template.splitlines()}
    return before - after
