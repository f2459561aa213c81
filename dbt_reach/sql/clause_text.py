"""A piece of a query, as text for a reviewer and as a key to compare it by."""

from collections.abc import Iterator
from typing import TypeVar

from sqlglot import exp

from dbt_reach.core.dialects import Dialect
from dbt_reach.core.graph import EPHEMERAL_PREFIX
from dbt_reach.sql.parse import Parsed, grammar

E = TypeVar("E", bound=exp.Expr)

_LONGEST_QUOTE = 90


def own_nodes(parsed: Parsed, kind: type[E]) -> Iterator[E]:
    """In the order of the text, and not from the copies of ephemeral models that dbt pasted in."""

    def is_pasted(node: exp.Expr) -> bool:
        return isinstance(node, exp.CTE) and node.alias.lower().startswith(EPHEMERAL_PREFIX)

    return (node for node in parsed.tree.dfs(prune=is_pasted) if isinstance(node, kind))


def and_terms(condition: exp.Expr | None) -> list[exp.Expr]:
    """`a and (b and c)` gives a, b and c."""
    terms, pending = [], [condition] if condition else []
    while pending:
        term = pending.pop().unnest()
        if isinstance(term, exp.And):
            pending += [term.right, term.left]
        else:
            terms.append(term)
    return terms


def unqualified(node: exp.Expr) -> exp.Expr:
    """`o.total > 0` and `total > 0` are one clause: whoever adds a join has to qualify the names around it."""
    node = node.copy()
    for column in node.find_all(exp.Column):
        column.set("table", None)
    return node


def only_in(nodes: list[exp.Expr], others: list[exp.Expr]) -> list[exp.Expr]:
    """Those of `nodes` that `others` lacks, counting repeats."""
    rest = list(others)
    unmatched = []
    for node in nodes:
        if node in rest:
            rest.remove(node)
        else:
            unmatched.append(node)
    # Only now, since copying is slow and most clauses are written as they were.
    plain_rest = [unqualified(other) for other in rest] if unmatched else []
    found = []
    for node in unmatched:
        if (plain := unqualified(node)) in plain_rest:
            plain_rest.remove(plain)
        else:
            found.append(node)
    return found


def column_names(node: exp.Expr) -> set[str]:
    """With the names of the windows that it refers to, as in `sum(x) over w`."""
    windows = {window.alias.lower() for window in node.find_all(exp.Window) if window.alias}
    return windows | {column.name.lower() for column in node.find_all(exp.Column)}


def quoted(nodes: list[exp.Expr], dialect: Dialect, separator: str = " and ") -> str:
    """On one line between backticks, cut to a length that fits in a sentence."""
    text = separator.join(_sql(node, dialect) for node in nodes)
    text = " ".join(text.replace("`", "").split())
    if len(text) > _LONGEST_QUOTE:
        text = text[: _LONGEST_QUOTE - 1].rstrip() + "…"
    return f"`{text}`"


def _sql(node: exp.Expr, dialect: Dialect) -> str:
    generator = grammar(dialect.name).generator(comments=False, normalize_functions="lower")

    def as_people_write_it(part: exp.Expr) -> exp.Expr:
        """The generator would write `NOT x IS NULL` and `NOT x IN (1, 2)`."""
        if not (isinstance(part, exp.Not) and isinstance(part.this, exp.Is | exp.In)):
            return part
        subject = generator.generate(part.this.this)
        test = generator.generate(part.this).removeprefix(subject).lstrip()
        negated = test.replace("IS", "IS NOT", 1) if isinstance(part.this, exp.Is) else f"NOT {test}"
        return exp.Var(this=f"{subject} {negated}")

    node = node.copy()
    for table in node.find_all(exp.Table):
        if table.db and table.name:  # the source file has a ref here
            table.set("catalog", None)
            table.set("db", None)
            table.set("this", exp.to_identifier(table.name, quoted=False))
    return generator.generate(node.transform(as_people_write_it))
