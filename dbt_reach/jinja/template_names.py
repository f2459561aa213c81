"""The names that one node's template can use while it renders."""

from collections.abc import Callable, Iterator, Mapping
from copy import deepcopy
from typing import Any

from jinja2 import TemplateSyntaxError, Undefined

from dbt_reach.dbt.artifacts import Node
from dbt_reach.jinja import sandbox
from dbt_reach.jinja.adapter import Adapter, Flags, Target
from dbt_reach.jinja.dbt_column import ColumnClass
from dbt_reach.jinja.dbt_graph import Config, Graph, NodeView
from dbt_reach.jinja.dbt_relation import Relation, RelationClass
from dbt_reach.jinja.library import Parts, Return, library
from dbt_reach.jinja.macros import Definition
from dbt_reach.jinja.outcomes import Broken, Declined, StandIn
from dbt_reach.jinja.render_job import Mode, Trace
from dbt_reach.jinja.side import Side
from dbt_reach.jinja.syntax import where_broken
from dbt_reach.jinja.variables import ABSENT, value_in_force


class Names(Mapping[str, Any]):
    """A macro hides a name of dbt's context, as a project's own `ref` does."""

    def __init__(self, side: Side, node: Node, mode: Mode, trace: Trace) -> None:
        self._side, self._node, self._mode, self._trace = side, node, mode, trace
        self._callables: dict[str, Callable[..., Any]] = {}
        self._depth = 0
        self.builtins = library(side.now) | self._of_node()
        """dbt's context without the macros."""

    def _of_node(self) -> dict[str, Any]:
        side, node, mode, trace = self._side, self._node, self._mode, self._trace
        metadata, place = side.production.manifest.metadata, side.in_production(node.unique_id)
        names = {
            "ref": self._ref,
            "source": self._source,
            "function": self._function,
            "this": Relation.of_node(place, node.unique_id, side.style),
            "database": place.database,
            "schema": place.schema,
            "var": _Var(side, node, mode, trace, self),
            "env_var": self._env_var,
            "config": Config(node, mode, trace),
            "model": NodeView(side, node.unique_id),
            "graph": Graph(side),
            "target": Target(side, trace),
            "flags": Flags(mode, trace),
            "adapter": Adapter(side, node, mode, trace, self.callable_of),
            "api": Parts("api", Relation=RelationClass(side.style), Column=ColumnClass(side.adapter)),
            "execute": mode.execute,
            "is_incremental": lambda: mode.incremental,
            "render": lambda text: sandbox.text_of(str(text), self),
            "context": self,
            "project_name": side.project.name,
            "invocation_id": metadata.invocation_id,
            "dbt_version": metadata.dbt_version,
        }
        if not mode.execute:
            names["load_result"] = lambda name: None
        return names

    def __getitem__(self, name: str) -> Any:
        macros = self._side.macros
        if macro := macros.find(name, self._node.package_name):
            return self.callable_of(macro)
        if name in macros.packages:
            return _Package(name, macros.packages[name], self)
        if name == "builtins":
            return self.builtins
        return self.builtins[name]

    def __iter__(self) -> Iterator[str]:
        raise Declined("it lists dbt's context")

    def __len__(self) -> int:
        return len(self.builtins)

    def callable_of(self, macro: Definition) -> Callable[..., Any]:
        """The macro is compiled only when it is called, as most names in a template's scope never are."""

        def call(*arguments: Any, **keywords: Any) -> Any:
            if self._depth == 0:
                self._trace.macros[macro.id] = None
            if macro.id == "macro.dbt.is_incremental":  # dbt's would ask the warehouse
                return self._mode.incremental
            if macro.id not in self._callables:
                self._callables[macro.id] = self._compiled(macro)
            self._depth += 1
            try:
                return self._callables[macro.id](*arguments, **keywords)
            except Return as returned:
                return returned.value
            finally:
                self._depth -= 1

        return call

    def _compiled(self, macro: Definition) -> Callable[..., Any]:
        try:
            return sandbox.macro_of(macro.source, macro.name, self)
        except TemplateSyntaxError as error:
            raise Broken(f"it calls {macro.name}, whose Jinja is broken {where_broken(error)}") from None

    def _ref(self, *names: Any, version: object = None, v: object = None) -> Relation:
        if len(names) not in (1, 2) or not all(isinstance(name, str) for name in names):
            raise Broken("it calls ref() without a model's name in quotes")
        package = names[0] if len(names) == 2 else None
        return self._relation(self._side.find_ref(names[-1], package, version or v, self._node))

    def _source(self, *names: Any) -> Relation:
        if len(names) != 2 or not all(isinstance(name, str) for name in names):
            raise Broken("it calls source() without a source's and a table's name in quotes")
        return self._relation(self._side.find_source(names[0], names[1], self._node))

    def _function(self, *names: str) -> Relation:
        self._trace.functions.add(names[-1])
        return self._side.function(names[-1])

    def _relation(self, id: str) -> Relation:
        self._trace.refs[id] = None
        return self._side.relation(id)

    def _env_var(self, var: str, default: Any = None) -> Any:
        recorded = self._side.inputs.env
        if var not in recorded:
            raise Declined(f"it reads the environment variable {var} (dbt-extract --env-var)")
        value = default if recorded[var] is None else recorded[var]
        if value is None:
            raise Broken(f"it needs the environment variable {var}, which production does not set")
        return value


class _Package(Mapping[str, Any]):
    """`dbt_utils` in `dbt_utils.star(...)`."""

    def __init__(self, name: str, macros: Mapping[str, Definition], names: Names) -> None:
        self._name, self._macros, self._names = name, macros, names

    def __getitem__(self, name: str) -> Any:
        if name not in self._macros:
            return Undefined(hint=f"'{self._name}.{name}' is undefined")
        return self._names.callable_of(self._macros[name])

    def __contains__(self, name: object) -> bool:
        return name in self._macros

    def __iter__(self) -> Iterator[str]:
        return iter(self._macros)

    def __len__(self) -> int:
        return len(self._macros)


class _Var(StandIn):
    _name = "var"

    def __init__(self, side: Side, node: Node, mode: Mode, trace: Trace, names: Names) -> None:
        self._side, self._mode, self._trace, self._names = side, mode, trace, names
        self._package = node.package_name or side.project.name

    def __call__(self, var_name: str, default: Any = ABSENT) -> Any:
        value = self._value(var_name)
        if isinstance(value, str):
            return sandbox.text_of(value, self._names)
        if value is not ABSENT:
            return deepcopy(value)  # a template may append to a list that it is given
        if default is not ABSENT:
            return default
        if not self._mode.execute:
            return None
        if self._side.inputs.passed is None:
            raise Declined(f"it needs var {var_name}, which dbt_project.yml does not set (dbt-extract --vars)")
        raise Broken(f"it needs var {var_name}, which is not set")

    def has_var(self, var_name: str) -> bool:
        return self._value(var_name) is not ABSENT

    def _value(self, name: str) -> Any:
        self._trace.vars.add((name, self._package))
        return value_in_force(self._side.inputs, name, self._package, self._side.project.name)
