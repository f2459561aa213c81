"""Which macro a name means, in dbt's order of search."""

from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from dbt_reach.dbt.project import Project
from dbt_reach.dbt.templates import is_built_in

_PARENT_ADAPTERS = {
    "redshift": "postgres",
    "materialize": "postgres",
    "risingwave": "postgres",
    "databricks": "spark",
    "sqlserver": "fabric",
    "synapse": "fabric",
}


class Definition(NamedTuple):
    id: str
    name: str
    source: str


class Macros:
    def __init__(self, project: Project, production: Project, search_orders: Mapping[str, list[str]]) -> None:
        """dbt's own macros are production's, as CI may have another version; the head adds those that are new."""
        self._root, self._search_orders = project.name, search_orders
        adapter = project.manifest.metadata.adapter_type or project.dialect.name
        self._adapters = [name for name in (adapter, _PARENT_ADAPTERS.get(adapter)) if name]
        self.packages = _by_package(project, built_in=False)
        built_in = _by_package(project, built_in=True)
        for package, definitions in _by_package(production, built_in=True).items():
            built_in[package] = built_in.get(package, {}) | definitions
        merged = dict(built_in.get("dbt", {}))
        for name in reversed(self._adapters):
            merged |= built_in.get(f"dbt_{name}") or self.packages.pop(f"dbt_{name}", {})
        self.packages["dbt"] = merged

    def find(self, name: str, package: str | None) -> Definition | None:
        """What a bare name means to a node of this package."""
        for searched in (package, self._root, "dbt"):
            if found := self.packages.get(searched or "", {}).get(name):
                return found
        return None

    def dispatch(self, name: str, namespace: str | None, package: str | None) -> Definition | None:
        """`adapter.dispatch`: the first package that has it wins, then the most fitting adapter."""
        candidates = [f"{prefix}__{name}" for prefix in (*self._adapters, "default")]
        order = self._search_orders.get(namespace or "")
        if not order and namespace in self.packages and namespace != "dbt":
            order = [self._root, namespace]
        if order:
            found = (self.packages.get(searched, {}).get(full) for searched in order for full in candidates)
        else:
            found = (self.find(full, package) for full in candidates)
        return next(filter(None, found), None)


def _by_package(project: Project, built_in: bool) -> dict[str, dict[str, Definition]]:
    found: defaultdict[str, dict[str, Definition]] = defaultdict(dict)
    for id, macro in (project.manifest.macros or {}).items():
        if is_built_in(id, project) == built_in:
            _, package, name = id.split(".", 2)
            found[package][name] = Definition(id, name, macro.macro_sql or "")
    return dict(found)
