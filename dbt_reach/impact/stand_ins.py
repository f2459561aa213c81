"""Tables that are no node of dbt's, and yet show its data: views over models, and wildcards over their names."""

import re
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import cached_property

from dbt_reach.bi.outside_tables import OutsideTables
from dbt_reach.core.column_types import TEXT
from dbt_reach.core.graph import ROWS, Name, Relation
from dbt_reach.dbt.project import same_table
from dbt_reach.dbt.views import side_views
from dbt_reach.impact.delta import Delta, altered, same_schema
from dbt_reach.impact.node_changes import change_of
from dbt_reach.impact.project_delta import ProjectDelta
from dbt_reach.impact.sides import Sides
from dbt_reach.impact.trace import Trace, edit_trace, merged
from dbt_reach.result.report import ChangeKind

_TABLE_NAME = re.compile(r"""\b(?:from|join)\s+([\w."`*-]+\.[\w"`*]+)""")


class StandIns:
    def __init__(self, sides: Sides, declared: OutsideTables) -> None:
        self._sides, self._declared = sides, declared
        self._view_changes: dict[Name, Trace] = {}

    def shows_dbt(self, table: Name) -> bool:
        return bool(self.nodes_behind(table))

    def nodes_behind(self, table: Name) -> list[str]:
        """The nodes that it shows, on either side, as far as that is known."""
        if model := self._view_of(table, self._base_views):
            return [model, self._view_of(table, self._head_views) or model]
        return self._members(table) or self._declared.nodes_under(table)

    def read_by(self, id: str) -> list[Name]:
        """Those that one of production's own nodes reads: a source may declare one, and a model may write one out."""
        base = self._sides.base
        if id.startswith("source."):
            names = [] if self._sides.builder(id) else [base.locations[id]]
        else:
            sql = base.nodes[id].sql or ""
            if not self._may_name_one(sql):
                return []
            written = (tuple(re.sub('["`]', "", name).split(".")) for name in _TABLE_NAME.findall(sql.lower()))
            names = [name for name in dict.fromkeys(written) if not base.find(name)]
        return [name for name in names if self.shows_dbt(name)]

    def _may_name_one(self, sql: str) -> bool:
        """Spares most models a search."""
        if "*`" in sql or self._declared.views:
            return True
        text = sql.lower() if self._base_views else ""
        return any(name[-1] in text for name in self._base_views)

    @property
    def views_differ(self) -> bool:
        """A view can be pointed at another model with no edit to either, by `latest_version`."""
        return bool(self._base_views) and self._base_views != self._head_views

    def is_accounted_for(self, table: Name) -> bool:
        return self.shows_dbt(table) or self._declared.is_unrelated(table)

    def delta(self, table: Name, as_listed: Relation, found: ProjectDelta) -> Delta | None:
        """`as_listed` is the table as the BI tool knows it."""
        if model := self._view_of(table, self._base_views):
            return self._of_side_view(table, model, found)
        if members := self._members(table):
            return self._of_wildcard(table, members, found)
        deltas = (found.at_table(id) for id in self._declared.nodes_under(table) if id in self._sides.base.relations)
        return anything_of([delta for delta in deltas if delta], as_listed)

    @cached_property
    def _base_views(self) -> dict[Name, str]:
        return side_views(self._sides.base)

    @cached_property
    def _head_views(self) -> dict[Name, str]:
        """Under the names that production will give them."""
        sides, views = self._sides, {}
        for name, id in side_views(sides.head).items():
            compiled, deployed = sides.head.locations[id], sides.placement.production[id]
            moved = dict(zip(compiled[:-1], deployed[:-1], strict=False))
            views[(*(moved.get(part, part) for part in name[:-1]), name[-1])] = sides.key(id)
        return views

    @staticmethod
    def _view_of(table: Name, views: dict[Name, str]) -> str | None:
        return next((id for name, id in views.items() if same_table(name, table)), None)

    def _of_side_view(self, view: Name, model: str, found: ProjectDelta) -> Delta | None:
        """A hook's `create view ... as select * from {{ this }}`, or dbt's view of a model's latest version."""
        heir = self._view_of(view, self._head_views)
        if heir == model:
            return found.at_table(model) if model not in found.displaced else found.deltas.get(model)
        if view not in self._view_changes:
            name = ".".join(view[-2:])
            if heir:
                kind, detail = ChangeKind.LOGIC_CHANGED, f"is now what the view {name} shows"
            else:
                kind, detail = ChangeKind.REMOVED, f"no longer makes the view {name}"
            self._view_changes[view] = edit_trace(change_of(self._sides.node(heir or model), None, kind, detail))
        return found.taken_over(found.before(model), heir, self._view_changes[view])

    def _members(self, wildcard: Name) -> list[str]:
        """The nodes whose tables `analytics.sales_*` reads."""
        if not wildcard[-1].endswith("*"):
            return []
        locations = self._sides.base.locations.items()
        # A source may have the wildcard itself for a name.
        return [id for id, location in locations if _is_member(location, wildcard) and location[-1] != wildcard[-1]]

    def _of_wildcard(self, wildcard: Name, members: list[str], found: ProjectDelta) -> Delta | None:
        """It has the rows of all its members, and loses a column only when every one of them does."""
        deltas = [delta for id in members if (delta := found.at_table(id))]
        production = self._sides.placement.production
        arrivals = [trace for id, trace in found.displaced.items() if _is_member(production.get(id, ()), wildcard)]
        traces = {}
        for name in dict.fromkeys([ROWS, *(name for delta in deltas for name in delta.traces)]):
            if trace := merged([*(delta.traces.get(name) for delta in deltas), *(arrivals if name == ROWS else ())]):
                traces[name] = trace
        if not traces:
            return None

        relations = [found.before(id) for id in members]
        types = {name: type for relation in relations for name, type in relation.types.items()}
        before = Relation.opaque(".".join(wildcard), types | {"_table_suffix": TEXT})
        if any(relation.rest is not None for relation in relations):
            before = replace(before, rest=before.rows.origin)
        reaches_all = len(deltas) == len(members) and not arrivals
        if reaches_all and all(delta.gone for delta in deltas):
            return Delta(lambda: (before, None), traces, reshaped=True, gone=True)
        lost = frozenset.intersection(*(delta.lost for delta in deltas)) if reaches_all else frozenset()
        after = altered(before, traces)
        after = replace(after, columns={name: column for name, column in after.columns.items() if name not in lost})
        return Delta(lambda: (before, replace(after, hidden=lost)), traces, lost, reshaped=True)


def _is_member(location: Name, wildcard: Name) -> bool:
    if not location or not fnmatchcase(location[-1], wildcard[-1]):
        return False
    return same_table((*location[:-1], wildcard[-1]), wildcard)


def anything_of(deltas: list[Delta], relation: Relation) -> Delta | None:
    """For a table that is made from these in an unknown way, so that any difference in them may alter all of it."""
    reached = merged(trace for delta in deltas for trace in delta.traces.values())
    if reached is None:
        return None
    return same_schema({ROWS: reached.at_table_grain()}, lambda: relation)
