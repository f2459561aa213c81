"""The entry of this package: a node's SQL as production's dbt would write it."""

import re
from dataclasses import replace
from typing import Any, NamedTuple

import msgspec
from jinja2 import TemplateSyntaxError, UndefinedError

from dbt_reach.core.errors import ReachError
from dbt_reach.dbt.artifacts import Node, as_mapping
from dbt_reach.dbt.compiled import BYTE_ORDER_MARK, clean_sql
from dbt_reach.jinja import sandbox
from dbt_reach.jinja.ephemeral import with_ctes, without_cte_spacing
from dbt_reach.jinja.library import Return
from dbt_reach.jinja.outcomes import Broken, Declined, NotRendered
from dbt_reach.jinja.render_job import Mode, Trace
from dbt_reach.jinja.side import Side
from dbt_reach.jinja.syntax import where_broken
from dbt_reach.jinja.template_names import Names

_COMPILING_COMMANDS = ("compile", "generate", "build")
_BARE_CALL = re.compile(r"\s*(env_var|ref|var|source|doc)\s*\(.+\)\s*")
_UNDEFINED_NAME = re.compile(r"'([\w.]+)' is undefined")
NOT_REPRODUCED = "its compiled SQL in production is not what its template gives here"


class Rendering(NamedTuple):
    sql: str
    mode: Mode
    trace: Trace


def render(side: Side, node: Node, mode: Mode) -> Rendering:
    """Raises `Declined` or `Broken`."""
    trace = Trace()
    sql = _own_sql(side, node, mode, trace)
    ctes: dict[str, str] = {}
    if mode.execute:
        _collect_ctes(side, trace, mode, ctes, trace, [node.unique_id])
    return Rendering(with_ctes(sql, ctes, side.is_fusion), mode, trace)


def modes_of(node: Node) -> list[Mode]:
    """The ways in which production runs it, the usual one first."""
    config = node.config
    if config.get("materialized") == "incremental" and config.get("full_refresh") is not True:
        return [Mode(incremental=True), Mode()]
    return [Mode()]


def reproduce(side: Side, node: Node) -> Rendering:
    """The render that gives production's compiled SQL. The renderer is trusted for a node only if there is one.

    Raises `Declined`.
    """
    if not node.sql:
        raise Declined("production's manifest has no compiled SQL for it")
    reason, modes = NOT_REPRODUCED, modes_of(node)
    for mode in modes:  # grows as it goes
        try:
            rendering = render(side, node, mode)
        except NotRendered as error:
            reason = str(error)
        else:
            if is_compiled_sql(side, node, rendering.sql):
                return rendering
            if "WHICH" not in rendering.trace.flags:
                continue
        if mode.command == "run":
            modes += [Mode(mode.incremental, command) for command in _COMPILING_COMMANDS]
    raise Declined(reason)


def is_compiled_sql(side: Side, node: Node, sql: str) -> bool:
    """Exactly, but for the clock and the spacing of pasted CTEs: a lost line break after `--` changes a query."""
    if sql == node.sql:
        return True
    texts = [clean_sql(side.project, one) for one in (node, msgspec.structs.replace(node, compiled_code=sql))]
    compiled, rendered = (without_cte_spacing((text or "").replace("\r\n", "\n")).strip() for text in texts)
    return bool(compiled) and compiled == rendered


def _collect_ctes(side: Side, reader: Trace, mode: Mode, ctes: dict[str, str], total: Trace, path: list[str]) -> None:
    """Each ephemeral model comes after those that it reads."""
    for id in reader.refs:
        if id not in side.project.ephemeral or side.cte_name(id) in ctes:
            continue
        node = side.project.nodes[id]
        if id in path:
            raise Broken(f"it is in a cycle with {node.label}")
        try:
            sql, trace = _ephemeral_sql(side, node, replace(mode, incremental=False))
        except NotRendered as error:
            raise type(error)(f"{error}, through the ephemeral model {node.label}") from None
        _collect_ctes(side, trace, mode, ctes, total, [*path, id])
        ctes[side.cte_name(id)] = sql
        total.vars |= trace.vars
        total.guesses |= trace.guesses
        total.flags |= trace.flags


def _ephemeral_sql(side: Side, node: Node, mode: Mode) -> tuple[str, Trace]:
    """One that needs the warehouse, as a date spine does, is taken as production compiled it while it is unedited."""
    trace = Trace()
    try:
        return _own_sql(side, node, mode, trace), trace
    except Declined:
        compiled = side.compiled_alone(node.unique_id) if side.is_as_in_production(node.unique_id) else None
        if compiled is None:
            raise
        return compiled, Trace(refs=dict.fromkeys(node.parents))


def _own_sql(side: Side, node: Node, mode: Mode, trace: Trace) -> str:
    names, undefined = Names(side, node, mode, trace), set[str]()
    try:
        with sandbox.limited(undefined):
            if arguments := node.test_metadata.get("kwargs"):
                names.builtins["_dbt_generic_test_kwargs"] = _test_arguments(as_mapping(arguments), names)
            sql = sandbox.text_of(node.template.removeprefix(BYTE_ORDER_MARK), names)
    except (NotRendered, ReachError):
        raise
    except Exception as error:  # a template can raise anything
        raise _explained(error, side) from None
    trace.guesses.update(f"it uses {name}, which nothing defines" for name in undefined)
    return sql


def _explained(error: Exception, side: Side) -> NotRendered:
    """Only an error that dbt is sure to meet too is a break. Any other may come from one of our stand-ins."""
    if isinstance(error, TemplateSyntaxError):
        return Broken(f"its Jinja is broken {where_broken(error)}")
    if isinstance(error, Return):
        return Broken("it calls return() outside a macro")
    undefined = _UNDEFINED_NAME.fullmatch(str(error)) if isinstance(error, UndefinedError) else None
    if undefined and side.macros.packages["dbt"]:
        return Broken(f"it uses {undefined[1]}, which does not exist")
    return Declined(f"its Jinja fails here ({type(error).__name__}: {str(error)[:120]})")


def _test_arguments(arguments: dict[str, Any], names: Names) -> dict[str, Any]:
    def rendered(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: rendered(item) for key, item in value.items()}
        if isinstance(value, list):
            return [rendered(item) for item in value]
        if not isinstance(value, str):
            return value
        return sandbox.value_of(f"{{{{ {value} }}}}" if _BARE_CALL.fullmatch(value) else value, names)

    return {key: value if key == "column_name" else rendered(value) for key, value in arguments.items()}
