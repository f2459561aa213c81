"""What recomputing cannot show. Where there is a doubt, equal results prove nothing, and are not called the same."""

import difflib
import re
from collections import Counter
from collections.abc import Iterable

from dbt_reach.dbt.artifacts import Node
from dbt_reach.dbt.storage import is_incremental, storage_of
from dbt_reach.edits.edit import Edit, SqlPair
from dbt_reach.measure.recomputed import Scope, Side
from dbt_reach.result.report import Affected

_RECOMPUTED_CONFIG = ("contract", "column_types", "delimiter", "quote_columns", "fail_calc", "error_if", "severity")
_IDLE_CONFIG = ("tags", "meta", "docs", "persist_docs", "description", "group", "access", "indexes")
_CLOCK = re.compile(
    r"\b(current_(date|time|timestamp|datetime)|localtimestamp|sysdate|(now|today|yesterday|getdate)\s*\()",
    re.IGNORECASE,
)


def doubt_about(scope: Scope, item: Affected, computed: Iterable[str]) -> str | None:
    """`computed` are the nodes whose SQL went into the comparison of `item`."""
    ids = {node for id in computed for node in (id, *scope.pasted(id))}
    if unseen := sorted(scope.edits_behind(item) - ids):
        return f"the edit to {scope.label(unseen[0])} reaches it in a way that cannot be recomputed"
    doubts = (_doubt_about_node(scope, id) for id in sorted(ids))
    return next(filter(None, doubts), None)


def _doubt_about_node(scope: Scope, id: str) -> str | None:
    old, new = scope.find(id, Side.BASE), scope.find(id, Side.HEAD)
    if new and is_incremental(new.config) and new.config.get("full_refresh") is False:
        return f"{new.label} is never refreshed in full"
    edit = scope.edits.by_id.get(id)
    if not (edit and old and new):
        return None
    phrase = _beyond_its_query(scope, edit, old, new)
    return phrase and f"{new.label} {phrase}, which recomputing cannot show"


def _beyond_its_query(scope: Scope, edit: Edit, old: Node, new: Node) -> str | None:
    if new.resource_type == "source":
        return None if old.relation_name != new.relation_name else "has other columns"
    if edit.unseen:
        return edit.unseen
    if storage_of(scope.edits.base, old).settings != storage_of(scope.edits.head, new).settings:
        return "has other settings or hooks"
    before, after = old.config, new.config
    for key in sorted(before.keys() | after.keys()):
        if key not in (*_RECOMPUTED_CONFIG, *_IDLE_CONFIG) and (before.get(key) or None) != (after.get(key) or None):
            return f"has another {key}"
    if not edit.old_sql or not edit.new_sql:
        return None
    pair = SqlPair(edit.old_sql, edit.new_sql)
    if edit.other_mode and _difference(pair) != _difference(edit.other_mode):
        return "is edited in its incremental branch"
    around_edits = difflib.unified_diff(pair.old.splitlines(), pair.new.splitlines(), n=2)
    if any(_CLOCK.search(line) for line in around_edits):
        return "is edited where it reads the clock"
    return None


def _difference(pair: SqlPair) -> dict[str, int]:
    """How many times each word or sign was added or removed."""
    counts = Counter(re.findall(r"\w+|\S", pair.new))
    counts.subtract(re.findall(r"\w+|\S", pair.old))
    return {token: count for token, count in counts.items() if count}
