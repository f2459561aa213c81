"""Text to a syntax tree."""

import re
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

from sqlglot import exp
from sqlglot.errors import ParseError, SqlglotError, TokenError
from sqlglot.tokenizer_core import Token, TokenType

from dbt_reach.core.dialects import Dialect
from dbt_reach.core.graph import Name, Unanalysable, Unparsable
from dbt_reach.core.refusals import Slip
from dbt_reach.sql.grammar import grammar as grammar
from dbt_reach.sql.keywords import DICTIONARY_CALL, RUN_SQL_TEXT
from dbt_reach.sql.nesting import check_nesting
from dbt_reach.sql.scripts import NO_PRELUDE, Prelude, prelude_of

MAX_CHARACTERS = 5_000_000
_NODES_PER_TOKEN = 30
_SPARE_NODES = 20_000
"""The parser's budget. It makes about one node for each token, unless it backtracks, which can double
at each bracket."""

_BEFORE_A_TABLE = (TokenType.FROM, TokenType.JOIN, TokenType.UPDATE, TokenType.INTO, TokenType.USING)
_QUERIES = (exp.Query, exp.Values, exp.Pivot)
_NORMAL_FORMS = ("nfc", "nfd", "nfkc", "nfkd")
_TOO_MANY_ARGUMENTS = "The number of provided arguments"
_FUNCTION_LACKS_ARGUMENT = re.compile(r"Required keyword: '\w+' missing for <class '[\w.]*\.(\w+)'>")


@dataclass(frozen=True)
class Parsed:
    tree: exp.Expr
    text: str
    dialect: Dialect
    portable: bool
    tokens: tuple[Token, ...] = ()
    prelude: Prelude = NO_PRELUDE


@lru_cache(maxsize=4)  # both sides of a comparison often bind one text
def parse(sql: str, dialect: Dialect, portable: bool = False) -> Parsed:
    """`portable` SQL is standard SQL that stands for a query builder's structure.

    Raises `Unparsable` for SQL that is not valid, and plain `Unanalysable` for what is past our limits or is no query.
    """
    if len(sql) > MAX_CHARACTERS:
        raise Unanalysable(f"its SQL is longer than {MAX_CHARACTERS:,} characters")
    tokens = _tokenize(sql, dialect, portable)
    check_nesting(tokens)
    if dialect.has_time_windows:
        _free_window(tokens)
    if dialect.tests_normal_forms and "normalized" in sql.lower():
        tokens = _with_normal_forms_as_strings(tokens)
    try:
        statements = _statements(sql, tokens, dialect, portable)
    except Unparsable:
        if any(_has_in_order(phrases, tokens) for phrases in dialect.beyond_the_parser):
            raise Unanalysable("its SQL has a form that the parser does not know") from None
        if Slip.COMMA_AFTER_CTES in dialect.refuses_slips or not (tidied := _without_commas_after_ctes(tokens)):
            raise
        statements = _statements(sql, tidied, dialect, portable)
    before, query = statements[:-1], statements[-1] if statements else None
    prelude = prelude_of(before) if dialect.declares_variables or not before else None
    if not before and isinstance(query, exp.Condition | exp.Alias | None) and not isinstance(query, _QUERIES):
        raise Unparsable("it does not start with SELECT or WITH", tokens[0].line if tokens else None)
    if prelude is None or not isinstance(query, _QUERIES):
        raise Unanalysable("its SQL is not a single query")
    return Parsed(query, sql, dialect, portable, tuple(tokens), prelude)


def _tokenize(sql: str, dialect: Dialect, portable: bool) -> list[Token]:
    tokenizer = grammar(None if portable else dialect.name).tokenizer()
    try:
        return tokenizer.tokenize(sql)
    except TokenError:
        after_last = tokenizer.tokens[-1].end + 1 if tokenizer.tokens else 0
        start = len(sql) - len(sql[after_last:].lstrip())
        raise Unparsable("a quote or a comment is never closed", *_place(sql, start)) from None


def _place(sql: str, offset: int) -> tuple[int, int]:
    """The line and the column."""
    return sql.count("\n", 0, offset) + 1, offset - sql.rfind("\n", 0, offset)


def _statements(sql: str, tokens: list[Token], dialect: Dialect, portable: bool) -> list[exp.Expr]:
    budget = _NODES_PER_TOKEN * len(tokens) + _SPARE_NODES
    parser = grammar(None if portable else dialect.name).parser(max_nodes=budget)
    try:
        trees = parser.parse(tokens, sql)
    except RecursionError:
        raise Unanalysable("its SQL is nested too deeply") from None
    except ParseError as error:
        if parser._node_count <= budget:
            raise _unparsable(error, sql, tokens) from None
    except Exception:  # sqlglot's builders raise all sorts on arguments that they did not foresee
        raise Unanalysable("its SQL has a call that the parser cannot read") from None
    if parser._node_count > budget:
        raise Unanalysable("its SQL would take too long to parse")
    return [tree for tree in trees if tree and not isinstance(tree, exp.Semicolon)]


def _unparsable(error: ParseError, sql: str, tokens: list[Token]) -> Unparsable:
    """In our own words, since the parser's name its classes and quote the SQL's strings."""
    details = error.errors[0] if error.errors else {}
    description, place = str(details.get("description")), (details.get("line"), details.get("col"))
    token = next((token for token in tokens if (token.line, token.col) == place), None)
    if token is None:
        return Unparsable("the parser cannot read it", details.get("line"))
    lacking = _FUNCTION_LACKS_ARGUMENT.match(description)
    kind = getattr(exp, lacking[1], exp.Expr) if lacking else exp.Expr
    word = "a string" if token.token_type.name.endswith("STRING") else f"`{token.text[:40]}`"
    if description.startswith(_TOO_MANY_ARGUMENTS):
        problem = "a function has too many arguments"
    elif issubclass(kind, exp.Func) and not issubclass(kind, exp.Binary | exp.Case | exp.If):
        problem = "a function has too few arguments"
    elif lacking:
        problem = f"something is missing near {word}"
    else:
        problem = f"{word} is not expected here"
    return Unparsable(problem, *_place(sql, token.start))


def _has_in_order(phrases: str, tokens: list[Token]) -> bool:
    words = ("string" if token.token_type == TokenType.STRING else token.text.lower() for token in tokens)
    text = f" {' '.join(words)} "
    for phrase in phrases.split(" ... "):
        found = re.search(f" {phrase}(?= )", text)
        if not found:
            return False
        text = text[found.end() :]
    return True


def _with_normal_forms_as_strings(tokens: list[Token]) -> list[Token]:
    """`a is not nfc normalized` becomes `a is not 'nfc normalized'`. The parser would take the words for columns."""
    kept: list[Token] = []
    for token in tokens:
        if token.token_type == TokenType.VAR and token.text.lower() == "normalized" and kept:
            form = kept[-1].text.lower()
            start = len(kept) - (form in _NORMAL_FORMS)
            before = [earlier.token_type for earlier in kept[max(start - 2, 0) : start]]
            if before[-1:] == [TokenType.IS] or before == [TokenType.IS, TokenType.NOT]:
                token.token_type = TokenType.STRING
                token.text = f"{form if form in _NORMAL_FORMS else 'nfc'} normalized"
                del kept[start:]
        kept.append(token)
    return kept


def _without_commas_after_ctes(tokens: list[Token]) -> list[Token] | None:
    """Some warehouses take `with a as (...), select ...`, and the parser does not. None if there is no such comma."""
    kinds = [token.token_type for token in tokens]
    around = [TokenType.R_PAREN, TokenType.COMMA, TokenType.SELECT]
    kept = [token for position, token in enumerate(tokens) if kinds[position - 1 : position + 2] != around]
    return kept if len(kept) < len(tokens) else None


def _free_window(tokens: list[Token]) -> None:
    """Spark has a function `window`, and a column of that name, where the parser sees only the keyword."""
    for token, following in pairwise(tokens):
        if token.token_type == TokenType.WINDOW and following.token_type in (TokenType.L_PAREN, TokenType.DOT):
            token.token_type = TokenType.VAR


def table_names(sql: str, dialect: Dialect) -> list[Name]:
    """The names that stand where a table can, in SQL that does not parse. Some may be CTEs."""
    tokenizer = grammar(dialect.name).tokenizer()
    try:
        tokens = tokenizer.tokenize(sql)
    except SqlglotError:
        tokens = tokenizer.tokens
    names, in_from = [], [False]
    for position, token in enumerate(tokens):
        kind = token.token_type
        if kind in _BEFORE_A_TABLE or (kind in (TokenType.COMMA, TokenType.L_PAREN) and in_from[-1]):
            names.append(_dotted_name(tokens, position + 1))
        if kind == TokenType.IN and dialect.in_takes_table:
            names.append(_dotted_name(tokens, position + 1))
        elif kind.name.endswith("STRING") and position > 1:
            names += _names_in_string(token.text, tokens[position - 2].text.lower(), dialect)
        if kind == TokenType.L_PAREN:
            in_from.append(tokens[position - 1].token_type in (TokenType.FROM, TokenType.JOIN))
        elif kind == TokenType.R_PAREN and len(in_from) > 1:
            in_from.pop()
        elif kind in (TokenType.FROM, TokenType.SELECT, TokenType.WHERE, TokenType.GROUP_BY, TokenType.ORDER_BY):
            in_from[-1] = kind == TokenType.FROM
    return [name for name in dict.fromkeys(names) if name]


def _names_in_string(text: str, function: str, dialect: Dialect) -> list[Name]:
    """The tables in a function's first argument."""
    if function in RUN_SQL_TEXT:
        return table_names(text, dialect)
    if dialect.has_dictionaries and DICTIONARY_CALL.fullmatch(function):
        return [tuple(part.strip('`"') for part in text.lower().split("."))]
    return []


def _dotted_name(tokens: list[Token], position: int) -> Name:
    text = ""
    while position < len(tokens):
        token = tokens[position]
        is_word = token.token_type == TokenType.IDENTIFIER or token.text.replace("_", "a").isalnum()
        if not is_word or token.token_type in (TokenType.STRING, TokenType.SELECT, TokenType.WITH):
            break
        text += token.text
        if position + 1 < len(tokens) and tokens[position + 1].token_type == TokenType.STAR:  # a wildcard table
            text += "*"
        if position + 1 == len(tokens) or tokens[position + 1].token_type not in (TokenType.DOT, TokenType.DASH):
            break
        text += tokens[position + 1].text
        position += 2
    return tuple(part for part in text.lower().split(".") if part)[-3:]
