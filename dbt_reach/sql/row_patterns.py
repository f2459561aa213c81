"""MATCH_RECOGNIZE."""

import re

from msgspec.structs import replace
from sqlglot import exp

from dbt_reach.sql.expressions import evaluate
from dbt_reach.sql.scope import Scope
from dbt_reach.sql.sources import Source
from dbt_reach.sql.values import Value, combine, named, no_keys


def recognized(clause: exp.Expr, source: Source, scope: Scope) -> Source:
    binder, args = scope.binder, clause.args
    variables = {word.lower() for word in re.findall(r"\w+", clause.text("pattern"))}
    # A pattern variable stands for some of the input's rows.
    source.members += [Source(variable, source.frame, Value(hash(variable))) for variable in sorted(variables)]
    inner = Scope(binder, scope.outer, source.frame, [source])
    partition = [(binder.dialect.stored(key.output_name), evaluate(key, inner)) for key in args["partition_by"] or ()]
    rules = [evaluate(node, inner) for node in (args.get("order"), *(args.get("define") or ())) if node]
    options = tuple(clause.text(key).lower() for key in ("rows", "after", "pattern"))
    frame = source.frame.decided_by(options, [combine("by", [value for _, value in partition]), *rules])
    measures = []
    for measure in args.get("measures") or ():
        value = evaluate(measure.this.unalias(), inner)
        label = (frame.rows, measure.args.get("window_frame"))
        name = binder.name(measure.this.args.get("alias") or exp.to_identifier(measure.this.output_name))
        measures.append((name, combine(label, [value], value.type)))
    keeps_rows = options[0].startswith("all")
    columns = named((source.listed() if keeps_rows else partition) + measures, binder.dialect.renames_repeats)
    frame = replace(frame, columns=columns, rest=source.rest() if keeps_rows else None, keys=no_keys)
    return Source(clause.alias.lower(), binder.renamed(frame, args.get("alias")))
