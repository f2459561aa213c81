"""Runs templates that a pull request wrote: in Jinja's sandbox, and within limits on time and size."""

import signal
import threading
import time
from ast import literal_eval
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from jinja2 import Template, Undefined, nodes, pass_context
from jinja2.exceptions import SecurityError
from jinja2.runtime import Context
from jinja2.sandbox import SandboxedEnvironment
from jinja2.utils import missing
from jinja2.visitor import NodeTransformer

from dbt_reach.jinja.outcomes import Declined
from dbt_reach.jinja.syntax import EXTENSIONS, MACRO_PREFIX, parse

CPU_SECONDS = 5.0
"""For one model. Most take a few milliseconds."""
MOST_MADE = 200_000_000
"""The characters and list items that one model may make in all."""
_MOST_BITS = 10_000
_CHECKED = "within_limits"


@dataclass
class _Budget:
    deadline: float
    undefined_names: set[str]
    made: int = 0


_budget: ContextVar[_Budget] = ContextVar("budget")


@contextmanager
def limited(undefined_names: set[str]) -> Iterator[None]:
    """Templates run inside this. The set gains each name that one uses although nothing defines it."""
    token = _budget.set(_Budget(time.thread_time() + CPU_SECONDS, undefined_names))
    try:
        with _alarm():
            yield
    finally:
        _budget.reset(token)


@contextmanager
def _alarm() -> Iterator[None]:
    """Only a signal stops a slow regular expression, and only the main thread can have one."""
    if not hasattr(signal, "setitimer") or threading.current_thread() is not threading.main_thread():
        yield
        return
    handler = signal.signal(signal.SIGVTALRM, lambda *_: _spend())
    timer = signal.setitimer(signal.ITIMER_VIRTUAL, CPU_SECONDS, 0.1)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, *timer)
        signal.signal(signal.SIGVTALRM, handler)


def text_of(template: str, names: Mapping[str, Any]) -> str:
    if "{" not in template:
        return template
    compiled = _compiled(template)
    return "".join(compiled.root_render_func(_context(compiled, names)))


def value_of(template: str, names: Mapping[str, Any]) -> Any:
    """As dbt renders a test's arguments: a lone `{{ }}` keeps its type."""
    compiled = _compiled_expression(template) if "{{" in template else None
    return _defined_by(compiled, names)["value"] if compiled else text_of(template, names)


def macro_of(source: str, name: str, names: Mapping[str, Any]) -> Callable[..., Any]:
    macro: Callable[..., Any] = _defined_by(_compiled(source), names)[MACRO_PREFIX + name]
    return macro


def _defined_by(compiled: Template, names: Mapping[str, Any]) -> dict[str, Any]:
    context = _context(compiled, names)
    for _ in compiled.root_render_func(context):
        pass
    return context.vars


def _context(compiled: Template, names: Mapping[str, Any]) -> Context:
    # Shared, so that Jinja asks for each name and does not copy them all.
    return compiled.new_context(names, shared=True)  # type: ignore[arg-type]


@lru_cache(maxsize=4096)
def _compiled(template: str) -> Template:
    return _compiled_tree(parse(template))


@lru_cache(maxsize=4096)
def _compiled_expression(template: str) -> Template | None:
    match parse(template).body:
        case [nodes.Output(nodes=[expression])]:
            if isinstance(expression, nodes.Filter) and expression.name in ("as_bool", "as_number", "as_native"):
                expression.name = "as_literal"
            return _compiled_tree(nodes.Template([nodes.Assign(nodes.Name("value", "store"), expression)]))
    return None


def _compiled_tree(tree: nodes.Template) -> Template:
    checked = _Checks().visit(tree)
    checked.set_lineno(1).set_environment(_ENVIRONMENT)
    return _ENVIRONMENT.from_string(checked)


class _Checks(NodeTransformer):
    """Puts a check on what the sandbox has no hook for: each turn of a loop, output, filter and `~`."""

    _repeats = 0
    """How many loops are around the node that is being visited."""

    def visit_For(self, loop: nodes.For) -> nodes.For:
        self._repeats += 1
        self.generic_visit(loop)
        self._repeats -= 1
        loop.body.insert(0, nodes.ExprStmt(_checked(nodes.Const(None))))
        return loop

    def visit_Output(self, output: nodes.Output) -> nodes.Output:
        self.generic_visit(output)
        output.nodes = [_checked(part) if self._repeats else part for part in output.nodes]
        return output

    def visit_Concat(self, concat: nodes.Concat) -> nodes.Filter:
        self.generic_visit(concat)
        return _checked(concat)

    def visit_Filter(self, filter: nodes.Filter) -> nodes.Filter:
        self.generic_visit(filter)
        return _checked(filter)


def _checked(expression: nodes.Expr) -> nodes.Filter:
    return nodes.Filter(expression, _CHECKED, [], [], None, None)


def _spend(size: int = 0) -> None:
    budget = _budget.get()
    budget.made += size
    if budget.made > MOST_MADE:
        raise Declined("its Jinja makes a value that is too large")
    if time.thread_time() > budget.deadline:
        raise Declined(f"its Jinja runs for more than {CPU_SECONDS:g} seconds")


def _within_limits(value: Any) -> Any:
    _spend(len(value) if isinstance(value, str | list | tuple) else 0)
    return value


@pass_context
def _check_filter(_: Context, value: Any) -> Any:
    """Taking the context keeps Jinja from working out a constant while it compiles, where no limit holds."""
    return _within_limits(value)


def _size_of_product(operator: str, left: Any, right: Any) -> int:
    """What `*` or `**` is about to make. Unlike a sum, it can exhaust memory in one step."""
    if isinstance(left, int) and isinstance(right, int):
        bits = left.bit_length() * right if operator == "**" else left.bit_length() + right.bit_length()
        return MOST_MADE + 1 if bits > _MOST_BITS else 0
    repeated, times = (right, left) if isinstance(left, int) else (left, right)
    if operator == "*" and isinstance(repeated, str | list | tuple) and isinstance(times, int):
        return len(repeated) * max(times, 0)
    return 0


class _Sandbox(SandboxedEnvironment):
    intercepted_binops = frozenset({"+", "*", "**", "%"})

    def call(__self, __context: Context, __obj: Any, *args: Any, **kwargs: Any) -> Any:
        _spend()
        return _within_limits(super().call(__context, __obj, *args, **kwargs))

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        _spend(_size_of_product(operator, left, right))
        return _within_limits(super().call_binop(context, operator, left, right))

    def unsafe_undefined(self, obj: Any, attribute: str) -> Undefined:
        raise SecurityError(f"{attribute} is not allowed")


class _Undefined(Undefined):
    """Empty and false, as in dbt. But a name that nothing defines here may be one that a newer dbt has."""

    __slots__ = ()

    def _note(self) -> None:
        if self._undefined_obj is missing and self._undefined_hint is None:
            _budget.get().undefined_names.add(str(self._undefined_name))

    def __str__(self) -> str:
        self._note()
        return ""

    def __bool__(self) -> bool:
        self._note()
        return False

    def __iter__(self) -> Iterator[Any]:
        self._note()
        return iter(())


def _as_literal(value: Any) -> Any:
    with suppress(ValueError, SyntaxError):
        return literal_eval(str(value))
    return value


_ENVIRONMENT = _Sandbox(extensions=EXTENSIONS, undefined=_Undefined, optimized=False)
_ENVIRONMENT.filters |= dict.fromkeys(("as_text", "as_bool", "as_native", "as_number"), lambda value: value)
_ENVIRONMENT.filters |= {_CHECKED: _check_filter, "as_literal": _as_literal, "is_list": lambda v: isinstance(v, list)}
JINJA_GLOBALS = {name: _ENVIRONMENT.globals[name] for name in ("range", "dict", "namespace", "cycler", "joiner")}
