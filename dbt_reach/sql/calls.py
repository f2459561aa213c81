"""Checks the functions that a query calls against those that its warehouse has."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sqlglot import exp
from sqlglot.tokenizer_core import Token, TokenType

from dbt_reach.core.graph import Fault, FaultKind, Name, UnknownCall
from dbt_reach.sql.functions import builtins_of, meant_by
from dbt_reach.sql.grammar import grammar
from dbt_reach.sql.parse import Parsed
from dbt_reach.sql.values import NOTHING

_STANDARD_SCHEMAS = ("safe", "pg_catalog")


class Call(NamedTuple):
    """A word before a bracket. It may yet prove to be something else, as in `as t (a, b)`."""

    position: int
    """Of the word among the tokens."""
    arguments: int | None
    """None where they are not a plain list, as in `substring(a from 2)`."""


def check_calls(calls: Sequence[Call], parsed: Parsed) -> tuple[list[Fault], frozenset[UnknownCall]]:
    """The calls with a wrong number of arguments, and those of unknown functions.

    It goes by the words as written, as the parser gives `nvl` and `coalesce` one node.
    """
    builtins, tokens = builtins_of(parsed.dialect), parsed.tokens
    miscounted, unknown = [], []
    for call in calls:
        word = tokens[call.position].text.lower()
        if word not in builtins.names:
            unknown.append(call)
        elif call.arguments is not None and call.arguments not in builtins.arguments.get(word, [call.arguments]):
            miscounted.append(call)
    unknown = [call for call in unknown if not _is_builtin(_name_at(call.position, tokens), parsed)]
    if not miscounted and not unknown:
        return [], frozenset()

    real = set(_real_calls([*miscounted, *unknown], parsed))
    faults = []
    for call in miscounted:
        name = _name_at(call.position, tokens)
        if call in real and len(name) == 1:  # `amount.round(2)` has one more, and `util.round` is another function
            message = f"{name[0]}() does not take {call.arguments} argument{'' if call.arguments == 1 else 's'}"
            faults.append(Fault(FaultKind.MISUSE, name[0], NOTHING, message, line=tokens[call.position].line))
    names = {_name_at(call.position, tokens) for call in unknown if call in real}
    return faults, frozenset(UnknownCall(n, meant_by(n[0], parsed.dialect) if len(n) == 1 else None) for n in names)


def _name_at(position: int, tokens: Sequence[Token]) -> Name:
    """The dotted name that ends here."""
    parts = tokens[position].text.lower().split(".")
    while position > 1 and tokens[position - 1].token_type is TokenType.DOT:
        position -= 2
        parts[:0] = tokens[position].text.lower().split(".")
    return tuple(parts[1:] if len(parts) > 1 and parts[0] in _STANDARD_SCHEMAS else parts)


def _is_builtin(name: Name, parsed: Parsed) -> bool:
    builtins = builtins_of(parsed.dialect)
    return name[-1] in builtins or ".".join(name) in builtins


def _real_calls(calls: list[Call], parsed: Parsed) -> Iterator[Call]:
    """Those of which the parser made a function."""
    starts = set()
    for node in parsed.tree.walk():
        is_quoted_call = type(node.parent) is exp.Anonymous and node.arg_key == "this"
        if is_quoted_call or not isinstance(node, exp.Identifier | exp.Literal | exp.DataType):
            starts.add(node.meta.get("start"))
    parser = grammar(parsed.dialect.name).parser_class
    for call in calls:
        token = parsed.tokens[call.position]
        # A function with a grammar of its own is given no place.
        has_own_grammar = token.text.upper() in parser.FUNCTION_PARSERS or token.text.upper() == "IF"
        is_alias = call.position > 0 and parsed.tokens[call.position - 1].token_type is TokenType.ALIAS
        if token.start in starts or (has_own_grammar and not is_alias):
            yield call
