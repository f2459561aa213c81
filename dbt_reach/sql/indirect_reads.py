"""Tables that are read outside FROM: through a dictionary's name or by SQL in a string."""

from __future__ import annotations

from sqlglot import exp

from dbt_reach.core.graph import Unanalysable
from dbt_reach.sql.names import column_of, missing
from dbt_reach.sql.parse import parse
from dbt_reach.sql.scope import Scope
from dbt_reach.sql.sources import Source
from dbt_reach.sql.values import Frame, Value, combine

_NAME_NO_ATTRIBUTE = ("dicthas", "dictisin", "dictgethierarchy", "dictgetchildren", "dictgetdescendants")


def looked_up(call: exp.Anonymous, keys: list[Value], scope: Scope) -> Value:
    """ClickHouse's `dictGet('analytics.kinds', 'label', id)`. `keys` are the arguments after the dictionary's name.

    Its value is the attribute's. The SQL does not say which columns are the dictionary's key, so all may decide it.
    """
    written = call.expressions[0]
    if not (written.is_string or isinstance(written, exp.Column)):
        raise Unanalysable("its SQL reads a dictionary whose name is an expression")
    parts = written.name.split(".") if written.is_string else [part.name for part in written.parts]
    source = Source("", scope.binder.table(tuple(part.strip('`"').lower() for part in parts)))
    attributes = []
    if call.name.lower() not in _NAME_NO_ATTRIBUTE and len(call.expressions) > 1:
        for literal in call.expressions[1].find_all(exp.Literal):
            name = scope.binder.dialect.stored(literal.name)
            attributes.append(column_of(source, name, scope) or missing(name, [source], scope))
            scope.binder.required |= attributes[-1].sources
    contents = _contents(source.frame)
    return combine(call.name.lower(), [*attributes, *keys, Value(contents.fingerprint, context=contents.inputs)])


def run_from_text(call: exp.Anonymous, scope: Scope) -> list[Frame]:
    """The queries of PostgreSQL's `crosstab('select ...')` and DuckDB's `query('select ...')`."""
    binder, frames = scope.binder, []
    for argument in call.expressions:
        if argument.is_int:  # crosstab's obsolete count of categories
            continue
        if not (argument.is_string or isinstance(argument, exp.RawString | exp.Heredoc)):
            raise Unanalysable(f"its SQL gives {call.name.lower()}() a query that is made at run time")
        try:
            parsed = parse(argument.name, binder.dialect)
        except Unanalysable:
            raise Unanalysable(f"the query that its SQL gives {call.name.lower()}() cannot be read") from None
        frames.append(binder.separate_query(parsed))
    return frames


def as_one_value(frames: list[Frame]) -> Value:
    """All that these queries return, their order included: by which `crosstab` starts its rows."""
    return combine("queries", [_contents(frame) for frame in frames] + [frame.order for frame in frames if frame.order])


def _contents(frame: Frame) -> Value:
    return combine("contents", [Value(hash(frame.rows), context=frame.row_inputs), *frame.values()])
