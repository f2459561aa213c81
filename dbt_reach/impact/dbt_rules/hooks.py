"""SQL that dbt runs around a node's own: its hooks and its `sql_header`."""

import re
from collections.abc import Iterator

from dbt_reach.core.graph import FaultKind, Relation, Unanalysable
from dbt_reach.dbt.artifacts import Node
from dbt_reach.dbt.binding import outside
from dbt_reach.dbt.hooks import THIS, Hook, has_hooks, hooks_of, statements_of, without_comments
from dbt_reach.dbt.project import Project
from dbt_reach.impact.dbt_rules.lookups import did_you_mean, macro_names, slip_for
from dbt_reach.impact.dbt_rules.rebuild import Rebuild, Ruling

_VERBS = tuple(
    """
    abort alter analyse analyze assert attach begin cache call checkpoint close cluster collect comment commit copy
    create deallocate declare delete deny desc describe detach discard do drop end exec execute explain export fetch
    from get grant if import insert install kill let list listen load lock merge move msck notify optimize pragma
    prepare print put raise reassign refresh reindex release remove rename replace reset restore return revoke rollback
    savepoint sel select set show start summarize system table truncate undrop unload unset update use vacuum values
    with
    """.split()
)
_THIS = re.escape(THIS)
_COLUMN_LIST = re.compile(
    rf"(?:create (?:unique )?index .*?on {_THIS} ?(?:using \w+ ?)?"
    rf"|alter table {_THIS} add (?:constraint \S+ )?(?:primary key|unique|foreign key) ?)\((?P<columns>[^()]*)\)",
    re.IGNORECASE,
)
_ONE_COLUMN = re.compile(
    rf"(?:comment on column {_THIS}\.|alter table {_THIS} (?:alter|drop) column (?!if ))(\w+)", re.I
)
_UPDATE = re.compile(rf"update {_THIS} set (?P<values>.*?)(?: where (?P<condition>.*))?", re.IGNORECASE)
_DELETE = re.compile(rf"delete from {_THIS} where (?P<condition>.*)", re.IGNORECASE)
_NEEDS_NO_TRANSACTION = re.compile(r"vacuum\b|create (unique )?index concurrently\b", re.IGNORECASE)
_ANALYSES_THIS = re.compile(rf"(analy[sz]e|vacuum) .*{_THIS}", re.IGNORECASE)
_QUERY_START = re.compile(r"create (?:\w+ )*?(?:table|view) [^(]*? as \(?(\w+)", re.IGNORECASE)
_ONE_CALL = re.compile(r"\{\{-?\s*(\w+)\s*\(.*\)\s*-?\}\}", re.DOTALL)
_OF_DBT = ("ref", "source", "function", "var", "env_var", "log", "print", "config", "render", "return", "debug")
_TABLE = "dbt_reach_own_table"


def header(rebuild: Rebuild, ruling: Ruling) -> None:
    sql = rebuild.config.get("sql_header")
    is_used = rebuild.config.get("materialized") in ("table", "view", "incremental", "snapshot")
    if not isinstance(sql, str) or not is_used or not rebuild.is_edited("sql_header") or "{" in sql:
        return
    if rebuild.adapter.strategies and without_comments(sql).strip()[-1:] not in ("", ";"):
        ruling.fail("its sql_header does not end in a semicolon, so it runs into the next statement", "Add one.")
    for message in filter(None, map(_misspelt_verb, statements_of(sql))):
        ruling.fail(f"its sql_header {message}", "Correct it.")


def statements(rebuild: Rebuild, ruling: Ruling) -> None:
    if not has_hooks(rebuild.new) or rebuild.config.get("materialized") == "ephemeral":
        return
    edits, old = rebuild.edits, rebuild.old
    known = set(_faults(rebuild, edits.base, old, rebuild.before)) if old and rebuild.before else set()
    for subject, message in _faults(rebuild, edits.head, rebuild.new, rebuild.after):
        if (subject, message) not in known:
            ruling.fail(f"a hook of it {message}", "Correct the hook.", subject)
    for hook in hooks_of(edits.head, rebuild.new):
        call = _ONE_CALL.fullmatch(hook.sql)
        if not call or hook.macros or (old and hook.sql in [each.sql for each in hooks_of(edits.base, old)]):
            continue
        if (macros := macro_names(edits.head)) and call[1] not in (*macros, *_OF_DBT):
            fix = f"{did_you_mean(call[1], macros)}Correct the hook."
            ruling.fail(f"a hook of it calls {call[1]}, which is no macro", fix)


def _faults(rebuild: Rebuild, project: Project, node: Node, table: Relation) -> Iterator[tuple[str, str]]:
    """The subject and the end of a sentence, for each statement of a plain hook that cannot run."""
    hooks = hooks_of(project, node)
    is_view = node.config.get("materialized") == "view"
    commits = any(re.search(r"\b(commit|end)\b", hook.text, re.IGNORECASE) for hook in hooks)
    # An earlier statement can add what a later one names.
    is_altered = any(re.search(r"\b(add|rename)\s+(?!constraint|primary|foreign|unique)", h.text, re.I) for h in hooks)
    for hook in filter(lambda hook: hook.is_plain, hooks):
        for statement in hook.statements:
            if message := _misspelt_verb(statement):
                yield statement, message
            if not rebuild.adapter.has_grants and re.match(r"(grant|revoke)\s", statement, re.IGNORECASE):
                yield statement, "grants or revokes, which this warehouse cannot"
            if is_view and rebuild.adapter.has_indexes and _COLUMN_LIST.match(statement):
                yield statement, "puts an index or a constraint on a view"
            if is_view and rebuild.adapter.analyses_only_tables and _ANALYSES_THIS.match(statement):
                yield statement, "analyses or vacuums a view, which this warehouse cannot"
            if _is_refused_in_transaction(rebuild, hook, statement) and not commits:
                yield statement, "cannot run inside a transaction: give it `transaction: false`"
            if not hook.runs_first and not is_altered and table.rest is None:
                for name in _missing_columns(project, statement, table):
                    yield name, f"names column {name}, which it lacks"


def _misspelt_verb(statement: str) -> str | None:
    if (query := _QUERY_START.match(statement)) and slip_for(query[1].lower(), ("select",)):
        return f"starts a query with {query[1]}, a slip for select"
    word = statement.partition(" ")[0].lower()
    meant = slip_for(word, _VERBS) if word.isalpha() else None
    return f"starts a statement with {word}, a slip for {meant}" if meant else None


def _is_refused_in_transaction(rebuild: Rebuild, hook: Hook, statement: str) -> bool:
    is_refused = rebuild.adapter.vacuums_outside_transactions and _NEEDS_NO_TRANSACTION.match(statement)
    return bool(is_refused and hook.in_transaction)


def _missing_columns(project: Project, statement: str, table: Relation) -> list[str]:
    query = _as_query(statement)
    if query is None:
        return []
    from dbt_reach.sql.binder import bind
    from dbt_reach.sql.parse import parse

    try:
        parsed = parse(query.replace(THIS, _TABLE), project.dialect)
        bound = bind(parsed, lambda name: table if name == (_TABLE,) else outside(name))
    except Unanalysable:
        return []
    return sorted(fault.subject for fault in bound.faults if fault.kind is FaultKind.COLUMN)


def _as_query(statement: str) -> str | None:
    """A query that names the same columns. `delete from t where a > 0` gives `select 1 from t where a > 0`."""
    if match := _COLUMN_LIST.match(statement):
        return f"select 1 from {THIS} order by {match['columns']}"
    if match := _ONE_COLUMN.match(statement):
        return f"select {match[1]} from {THIS}"
    if match := _DELETE.fullmatch(statement):
        return f"select 1 from {THIS} where {match['condition']}"
    match = _UPDATE.fullmatch(statement)
    if match and not re.search(r"\b(from|default)\b", match["values"], re.IGNORECASE):
        return f"select true in ({match['values']}) from {THIS} where {match['condition'] or 'true'}"
    return None
